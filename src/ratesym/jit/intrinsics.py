"""The operations of `vectors` for compiled kernels, written in LLVM's portable instructions.

A vector holds 8 floats, or as many whole numbers as fit in `WIDTH` bytes.
"""

import operator
from collections.abc import Callable
from functools import reduce
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, overload, register_model

from ratesym.jit.numba_internals import processor
from ratesym.jit.vectors import LOOK_UP_SIZE, REAL_LANES

# Any width is right anywhere. That of the processor's registers is the quickest.
_FEATURES = processor().features.split(",")
WIDTH = 64 if "+avx512bw" in _FEATURES else 32 if "+avx2" in _FEATURES else 16
_INDEX = ir.IntType(32)


class Lanes(types.Type):
    def __init__(self, item: Any) -> None:
        self.item = item
        self.count = REAL_LANES if isinstance(item, types.Float) else WIDTH * 8 // item.bitwidth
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
    full_name = f"llvm.{name}.v{kind.count}{item}"
    if full_name not in builder.module.globals:
        ir.Function(builder.module, ir.FunctionType(kind, [kind] * len(vectors)), full_name)
    return builder.call(builder.module.get_global(full_name), vectors)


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


def _double_at(builder: Any, address: Any) -> Any:
    return builder.load(builder.inttoptr(address, ir.DoubleType().as_pointer()), align=1)


@intrinsic
def item_at(_: Any, address: Any) -> Any:
    return types.float64(types.intp), lambda context, builder, signature, values: _double_at(builder, *values)


@intrinsic
def items_at(_: Any, address: Any, step: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        result = context.get_value_type(signature.return_type)(None)
        for k in range(REAL_LANES):
            place = builder.add(values[0], builder.mul(values[1], values[1].type(k)))
            result = builder.insert_element(result, _double_at(builder, place), _INDEX(k))
        return result

    return Lanes(types.float64)(types.intp, types.intp), emit


@intrinsic
def prefetch(_: Any, address: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        pointer = ir.IntType(8).as_pointer()
        kind = ir.FunctionType(ir.VoidType(), [pointer, _INDEX, _INDEX, _INDEX])
        function = builder.module.declare_intrinsic("llvm.prefetch", [pointer], kind)
        builder.call(function, [builder.inttoptr(values[0], pointer), _INDEX(0), _INDEX(3), _INDEX(1)])

    return types.none(types.intp), emit


@intrinsic
def transposed(_: Any, array: Any, position: Any, stride: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        lanes = range(REAL_LANES)
        starts = [builder.add(values[1], builder.mul(values[2], values[2].type(k))) for k in lanes]
        places = [_address(context, builder, array, (values[0], start), REAL_LANES) for start in starts]
        rows = [builder.load(place, align=1) for place in places]
        mask = ir.VectorType(_INDEX, REAL_LANES)
        for bit in (1, 2, 4):  # Each round swaps one bit of the row's number with that of the lane's.
            low = mask([REAL_LANES + k - bit if k & bit else k for k in lanes])
            high = mask([REAL_LANES + k if k & bit else k + bit for k in lanes])
            rows = [
                builder.shuffle_vector(rows[k & ~bit], rows[k | bit], high if k & bit else low) for k in lanes
            ]
        return context.make_tuple(builder, signature.return_type, rows)

    return types.UniTuple(Lanes(array.dtype), REAL_LANES)(array, types.intp, types.intp), emit


def _in_every_lane(builder: Any, kind: Any, value: Any) -> Any:
    first = builder.insert_element(kind(None), value, _INDEX(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INDEX, kind.count)(None))


@intrinsic
def repeated(_: Any, like: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = context.get_value_type(signature.return_type)
        return _in_every_lane(builder, kind, context.cast(builder, values[1], value, like.dtype))

    return Lanes(like.dtype)(like, value), emit


@intrinsic
def spread(_: Any, array: Any, position: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        item = builder.extract_element(
            builder.load(_address(context, builder, array, values, 1), align=1), _INDEX(0)
        )
        return _in_every_lane(builder, context.get_value_type(signature.return_type), item)

    return Lanes(array.dtype)(array, types.intp), emit


@intrinsic
def lane_count(_: Any, like: Any) -> Any:
    return types.intp(like), lambda context, *_: context.get_constant(types.intp, Lanes(like.dtype).count)


span = lane_count
load_span = load
store_span = store
repeated_span = repeated


@intrinsic
def look_up(_: Any, table: Any, row: Any, keys: Any, position: Any) -> Any:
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
floored = _of_two(None, _larger)


@intrinsic
def total(_: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return reduce(
            builder.fadd, (builder.extract_element(values[0], _INDEX(k)) for k in range(vector.count))
        )

    return vector.item(vector), emit


@intrinsic
def any_below(_: Any, vector: Any, bounds: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_ordered("<", *values), ir.IntType(vector.count))
        return builder.icmp_unsigned("!=", bits, bits.type(0))

    return types.boolean(vector, vector), emit


@intrinsic
def binary_parts(_: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        whole = ir.VectorType(ir.IntType(64), vector.count)
        real = values[0].type
        bits = builder.bitcast(values[0], whole)
        root_half = whole(0x3FE6A09E667F3BCD)
        shift = whole(52)
        exponents = builder.ashr(builder.sub(bits, root_half), shift)
        mantissas = builder.bitcast(builder.sub(bits, builder.shl(exponents, shift)), real)
        exponents = builder.sitofp(builder.trunc(exponents, ir.VectorType(_INDEX, vector.count)), real)
        return context.make_tuple(builder, signature.return_type, [mantissas, exponents])

    return types.UniTuple(vector, 2)(vector), emit


def _define_operator(symbol: Any, instruction: Any) -> None:
    """For a vector of floats, with another or with a number."""

    @intrinsic
    def apply(_: Any, first: Any, second: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            right = values[1] if second == first else _in_every_lane(builder, values[0].type, values[1])
            return instruction(builder, values[0], right, flags=["contract"])

        return first(first, second if second == first else first.item), emit

    @overload(symbol, jit_options={"forceinline": True}, strict=False)
    def choose(first: Any, second: Any) -> Any:
        return (lambda first, second: apply(first, second)) if isinstance(first, Lanes) else None


_define_operator(operator.add, ir.IRBuilder.fadd)
_define_operator(operator.sub, ir.IRBuilder.fsub)
_define_operator(operator.mul, ir.IRBuilder.fmul)
_define_operator(operator.truediv, ir.IRBuilder.fdiv)
