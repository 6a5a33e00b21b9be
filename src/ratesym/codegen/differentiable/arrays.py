"""What JAX and PyTorch share: neutral text is nearly their own, and their arrays have the same methods."""

import keyword
import re
import textwrap

from ratesym.codegen.differentiable.routines import ROUTINES, definitions, needed, renamed
from ratesym.codegen.differentiable.writer import body
from ratesym.codegen.emitter import FUNCTIONS
from ratesym.codegen.export import Export

WIDTH = 110
# A function with one of these names would not parse, or would hide what its helpers call.
PYTHON_WORDS = " ".join(keyword.kwlist) + " all float int isinstance len range staticmethod tuple zip"

# `xp` is the library's module.
_PRIMITIVES = """
def vector(values):
    if all(isinstance(x, float) for x in values):
        return number(values)
    return xp.stack([number(x) for x in values])

def matrix(rows):
    return xp.stack([vector(row) for row in rows])

def pick(values, indices):
    return vector(values)[xp.asarray(indices)]

def reordered(P, order):
    return P[xp.asarray(order)][:, xp.asarray(order)]

def kron(A, B):
    return (A[:, None, :, None] * B[None, :, None, :]).reshape(len(A) * len(B), -1)

def identity(A):
    return xp.eye(len(A), dtype=A.dtype)

def balanced(A):
    changes = A * (1.0 - identity(A))
    return changes - changes.sum(1)[:, None] * identity(A)

def normalised(P):
    return P / P.sum(1)[:, None]

def fastest_rate(Q):
    return (-frozen(Q) * identity(Q)).max()

def mean_rate(Q, pi):
    return -(pi * Q.diagonal()).sum()

def gamma_series(shape, log_x):
    return exp((log_x - log(shape + xp.arange(1, 1201, dtype=shape.dtype))).cumsum(0)).sum()

def checked(result, not_negative, positive):
    # Invalid values make the result and its derivatives NaN.
    valid = True
    for holds in [x >= 0.0 for x in not_negative] + [x > 0.0 for x in positive]:
        valid = valid & holds
    return result * where(valid, 1.0, NAN)
"""


def module_text(export: Export, imports: str, primitives: str, names: dict[str, str], *notes: str) -> str:
    """`primitives` has `repeat` and `broadcast` too. `names` has the library's own, and its module as xp."""
    name = export.name
    arguments = ", ".join(export.arguments)
    written = body(export.recipe, export.arguments, [name])
    lines = "\n".join(_wrapped(line, name) for line in written.lines)
    main = f"""def {name}_at_one_point({arguments}):
{lines}


def {name}({arguments}):
    return broadcast({name}_at_one_point, [{arguments}])"""
    available = definitions(_PRIMITIVES) | definitions(primitives) | definitions(_in_python(ROUTINES))
    used = needed(main, available)
    library = names["xp"]
    calls = {f: f"{library}.{f}" for f in (*FUNCTIONS, "ceil", "log2", "where")} | names
    calls |= {helper: f"{name}_{helper}" for helper in used}
    helpers = re.sub(r"\bxp\.", f"{library}.", "\n\n\n".join(available[helper] for helper in used))
    text = renamed(f"{helpers}\n\n\n{main}", calls)
    text = re.sub(r"(?<=number\()NAN(?=\))|(?<=valid, 1\.0, )NAN", f"{library}.nan", text)
    notes = (*written.notes, "Arguments broadcast. Invalid values give NaN.", *notes)
    folded = "\n".join(map(_folded, text.splitlines()))
    return f"{export.comment('#', *notes, method=written.method)}\n{imports}\n\n\n{folded}\n"


def _in_python(routines: str) -> str:
    """Without types, and with the body of each `times` loop as a function for `repeat`."""

    def loop(match: re.Match[str]) -> str:
        carried = ", ".join(re.findall(r"(?m)^ +(\w+) =", match[2]))
        return (
            f"\n    def step({carried}):\n{match[2]}        return [{carried}]\n\n"
            f"    [{carried}] = repeat(step, [{carried}], {match[1]})\n"
        )

    untyped = re.sub(r"(:| ->) (real|matrix)\b", "", routines)
    return re.sub(r"    for _ in times\((\w+)\):\n((?:        .*\n)+)", loop, untyped)


def _wrapped(line: str, name: str) -> str:
    """A statement that may need several lines gets brackets, and a matrix a line for each row."""
    if len(line) + (len(name) + 1) * line.count("(") + 4 <= WIDTH:
        return f"    {line}"
    target, value = re.split(r"(?<= = )|(?<=^return )", line, maxsplit=1)
    if rows := re.fullmatch(r"((?:balanced\()?matrix\(\[)(.*)(\]\)+)", value):
        each = rows[2].replace("], [", "],\n        [")
        return f"    {target}{rows[1]}\n        {each},\n    {rows[3]}"
    return f"    {target}(\n        {value}\n    )"


def _folded(line: str) -> str:
    """Break a long line inside its brackets."""
    indent = line[: len(line) - len(line.lstrip())]
    if len(line) <= WIDTH or line.lstrip().startswith("#"):
        return line
    if statement := re.fullmatch(r"( +(?:\w+ = |return ))(.*)", line):
        return f"{statement[1]}(\n{_folded(f'{indent}    {statement[2]}')}\n{indent})"
    further = indent or " " * 8
    return textwrap.fill(
        line, WIDTH, subsequent_indent=further, break_long_words=False, break_on_hyphens=False
    )
