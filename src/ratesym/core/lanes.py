"""Vectors as values in numba kernels, written in LLVM's portable operations.

A vector holds as many items of an array's type as fit in `WIDTH` bytes. Positions count items from the
start of a C-contiguous array of any shape, and are not checked. Sums of whole numbers saturate.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic, models, register_model

# Any width is right anywhere. That of the processor's registers is the quickest.
_FEATURES = cpu_target.target_context.codegen().magic_tuple()[2].split(",")
WIDTH = 64 if "+avx512bw" in _FEATURES else 32 if "+avx2" in _FEATURES else 16
LOOK_UP_SIZE = 32
_INDEX = ir.IntType(32)


class Lanes(types.Type):
    def __init__(self, item: Any) -> None:
        self.item, self.count = item, WIDTH * 8 // item.bitwidth
        super().__init__(f"Lanes({item})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Lanes) -> None:
        super().__init__(manager, kind, ir.VectorType(manager.lookup(kind.item).get_value_type(), kind.count))


def _address(context: Any, builder: Any, kind: Any, place: Any, count: int) -> Any:
    array, position = place
    item = builder.gep(context.make_array(kind)(context, builder, array).data, [position])
    return builder.bitcast(item, ir.VectorType(context.get_value_type(kind.dtype), count).as_pointer())


def _call(builder: Any, name: str, *vectors: Any) -> Any:
    kind = vectors[0].type
    item = f"i{kind.element.width}" if isinstance(kind.element, ir.IntType) else kind.element.intrinsic_name
    shape = ir.FunctionType(kind, [kind] * len(vectors))
    return builder.call(
        cgutils.get_or_insert_function(builder.module, shape, f"llvm.{name}.v{kind.count}{item}"), vectors
    )


@intrinsic
def load(_: Any, array: Any, position: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, array, values, signature.return_type.count), align=1)

    return Lanes(array.dtype)(array, types.intp), emit


@intrinsic
def store(_: Any, array: Any, position: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, array, values[:2], vector.count), align=1)

    return types.none(array, types.intp, Lanes(array.dtype)), emit


@intrinsic
def repeated(_: Any, like: Any, value: Any) -> Any:
    """One value in every lane, in the type of an array."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = context.get_value_type(signature.return_type)
        first = builder.insert_element(
            kind(None), context.cast(builder, values[1], value, like.dtype), _INDEX(0)
        )
        return builder.shuffle_vector(first, first, ir.VectorType(_INDEX, kind.count)(None))

    return Lanes(like.dtype)(like, value), emit


@intrinsic
def look_up(_: Any, table: Any, row: Any, keys: Any, position: Any) -> Any:
    """For each key from `position` on, that item of the `LOOK_UP_SIZE` which begin at `row`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        result = context.get_value_type(signature.return_type)(None)
        choices = builder.load(_address(context, builder, table, values[:2], LOOK_UP_SIZE), align=1)
        chosen = builder.load(_address(context, builder, keys, values[2:], result.type.count), align=1)
        for lane in map(_INDEX, range(result.type.count)):  # LLVM turns this into a permutation if it can.
            item = builder.extract_element(choices, builder.extract_element(chosen, lane))
            result = builder.insert_element(result, item, lane)
        return result

    return Lanes(table.dtype)(table, types.intp, keys, types.intp), emit


def _of_two(whole: str | None, real: Callable[[Any, Any, Any], Any]) -> Any:
    """For whole numbers, an LLVM operation by name, or else the first operand."""

    @intrinsic
    def operation(_: Any, first: Any, second: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            if isinstance(first.item, types.Float):
                return real(builder, *values)
            return _call(builder, whole, *values) if whole else values[0]

        return first(first, first), emit

    return operation


def _larger(builder: Any, first: Any, second: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", first, second), first, second)


plus = _of_two("sadd.sat", ir.IRBuilder.fadd)
minus = _of_two("ssub.sat", ir.IRBuilder.fsub)
larger = _of_two("smax", _larger)
# For a floor that whole numbers already have, since it is where they saturate.
floored = _of_two(None, _larger)
