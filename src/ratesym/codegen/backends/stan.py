"""Export to Stan, as a `functions` block."""

import ast
import re
import textwrap

from ratesym.codegen.differentiable.arrays import WIDTH
from ratesym.codegen.differentiable.routines import ROUTINES, definitions, needed, renamed
from ratesym.codegen.differentiable.writer import body
from ratesym.codegen.emitter import FUNCTIONS
from ratesym.codegen.export import Export
from ratesym.core.errors import RatesymError

RESERVED = ""
# Stan's keywords. Many are likely names of parameters, which other languages should keep.
CALLED = """array auto break cholesky_factor_corr cholesky_factor_cov column_stochastic_matrix complex
complex_matrix complex_row_vector complex_vector continue corr_matrix cov_matrix data else export extern false
fatal_error for functions generated if in int jacobian lower matrix model multiplier offset ordered parameters
positive_ordered print profile quantities real reject repeat return row_stochastic_matrix row_vector simplex
static struct sum_to_zero_matrix sum_to_zero_vector target then transformed true truncate tuple typedef
unit_vector until upper var vector void while"""
LIBRARY = " ".join(FUNCTIONS) + " beta ceil e inv lgamma log2 max min pi pow rows size sum"
_SPECIAL_ENDING = r"(__|_(lpdf|lupdf|lpmf|lupmf|cdf|lcdf|lccdf|rng|lp|jacobian))$"

_PRIMITIVES = """
vector pick(row_vector values, array[] int indices) {
  vector[size(indices)] picked;
  for (k in 1:size(indices)) picked[k] = values[indices[k] + 1];
  return picked;
}

matrix sparse(int n, array[] int places, vector values) {
  matrix[n, n] A = rep_matrix(0, n, n);
  for (k in 1:size(places)) A[places[k] %/% n + 1, places[k] % n + 1] = values[k];
  return A;
}

matrix reordered(matrix P, array[] int order) {
  array[size(order)] int places;
  for (k in 1:size(order)) places[k] = order[k] + 1;
  return P[places, places];
}

matrix kron(matrix A, matrix B) {
  int n = rows(B);
  matrix[rows(A) * n, rows(A) * n] P;
  for (i in 1:rows(A))
    for (j in 1:rows(A)) P[(i * n - n + 1):(i * n), (j * n - n + 1):(j * n)] = A[i, j] * B;
  return P;
}

matrix identity(matrix A) {
  return identity_matrix(rows(A));
}

matrix balanced(matrix A) {
  matrix[rows(A), rows(A)] Q = A;
  for (i in 1:rows(A)) {
    Q[i, i] = 0;
    Q[i, i] = -sum(Q[i]);
  }
  return Q;
}

matrix normalised(matrix P) {
  return diag_pre_multiply(inv(P * rep_vector(1, rows(P))), P);
}

real fastest_rate(matrix Q) {
  real rate = max(-diagonal(Q));
  if (is_inf(rate)) reject("A rate or the time is infinite.");
  return rate;
}

real mean_rate(matrix Q, vector frequencies) {
  return -dot_product(frequencies, diagonal(Q));
}

real gamma_series(real shape, real log_x) {
  real x = exp(log_x);
  real term = 1;
  real total = 0;
  for (k in 1:1200) {
    term *= x / (shape + k);
    total += term;
    if (term <= 1e-18 * total) break;
  }
  return total;
}

RESULT checked(RESULT result, row_vector not_negative, row_vector positive) {
  for (x in not_negative) if (!(x >= 0)) reject("A time, rate, frequency or proportion is out of range.");
  for (x in positive) if (!(x > 0)) reject("A mean rate, shape or proportion is out of range.");
  return result;
}
"""

_OPERATORS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.BitAnd: "&&", ast.BitOr: "||"}
_BINDING = {"||": 1, "&&": 1, "+": 3, "-": 3, "*": 4, "/": 4}
_COMPARISONS = {ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Eq: "==", ast.NotEq: "!="}
_TIGHT = 6

# A matrix's rows and columns, a vector's length, or nothing for a number.
type Size = tuple[str, ...]


class _Function:
    """Translates the lines of one neutral function, and keeps track of the sizes of its variables."""

    def __init__(self, sizes: dict[str, Size]) -> None:
        self.sizes = sizes

    def lines(self, neutral: list[str]) -> list[str]:
        lines = []
        in_loop = False
        for line in [*neutral, ""]:
            if in_loop and not line.startswith(" "):
                lines.append("}")
                in_loop = False
            if line:
                lines += ["  " * in_loop + part for part in self._statement(line.strip())]
                in_loop |= line.startswith("for ")
        return lines

    def _statement(self, line: str) -> list[str]:
        if line.startswith("#"):
            return [f"//{line[1:]}"]
        if loop := re.fullmatch(r"for (\w+) in (range|times)\((.*)\):", line):
            if loop[3].isidentifier():
                return [f"while ({loop[3]} > 0) {{", f"  {loop[3]} -= 1;"]
            steps = range(*map(int, loop[3].split(",")))
            values = f"1:{len(steps)}" if steps.step == 1 else f"{{{', '.join(map(str, steps))}}}"
            return [f"for ({loop[1].replace('_', 'k')} in {values}) {{"]
        if line.startswith("return "):
            return [f"return {self._text(ast.parse(line[7:], mode='eval').body)};"]
        name, value = line.split(" = ", 1)
        node = ast.parse(value, mode="eval").body
        declaration = ""
        if name not in self.sizes:
            size = self.sizes[name] = self._size(node)
            declaration = f"{_kind(len(size))}[{', '.join(size)}] " if size else "real "
        return [f"{declaration}{name} = {self._text(node)};"]

    def _size(self, node: ast.expr) -> Size:
        match node:
            case ast.Name(name):
                return self.sizes.get(name, ())
            case ast.BinOp(left, _, right):
                return self._size(left) or self._size(right)
            case ast.UnaryOp(_, operand):
                return self._size(operand)
            case ast.Call(ast.Name("matrix"), [ast.List([ast.List(row), *rows])]):
                return str(len(rows) + 1), str(len(row))
            case ast.Call(ast.Name("vector" | "pick"), [*_, ast.List(values)]):
                return (str(len(values)),)
            case ast.Call(ast.Name("sparse"), [ast.Constant(size), *_]):
                return (str(size),) * 2
            case ast.Call(ast.Name("kron"), [first, second]):
                return (str(int(self._size(first)[0]) * int(self._size(second)[0])),) * 2
            case ast.Call(ast.Name(name), [first, *_]) if name not in ("fastest_rate", "mean_rate"):
                return self._size(first)
        return ()

    def _text(self, node: ast.expr, binding: int = 0) -> str:
        text, own = self._written(node)
        return text if own >= binding else f"({text})"

    def _written(self, node: ast.expr) -> tuple[str, int]:
        text = self._text
        match node:
            case ast.BinOp(left, ast.Pow(), right):
                return f"pow({text(left)}, {text(right)})", _TIGHT
            case ast.BinOp(left, operation, right):
                sign = _OPERATORS[type(operation)]
                binding = _BINDING[sign]
                sign = ".*" if len(self._size(left)) == len(self._size(right)) == 1 else sign
                return f"{text(left, max(binding, 2))} {sign} {text(right, binding + 1)}", binding
            case ast.UnaryOp(_, operand):
                return f"-{text(operand, _TIGHT)}", _TIGHT - 1
            case ast.Compare(left, [comparison], [right]):
                return f"{text(left, 3)} {_COMPARISONS[type(comparison)]} {text(right, 3)}", 2
            case ast.Call(ast.Name("where"), [condition, first, second]):
                # A comparison that was stored is a real, which Stan does not take as a condition.
                test = f"{text(condition)} == 1" if isinstance(condition, ast.Name) else text(condition, 1)
                return f"{test} ? {text(first, 1)} : {text(second, 1)}", 0
            case ast.Call(ast.Name("number"), [ast.Name("NAN")]):
                return "not_a_number()", _TIGHT
            case ast.Call(ast.Name("number" | "frozen" | "matrix"), [value]):
                return self._written(value)
            case ast.Call(ast.Name("vector"), [values]):
                return f"{text(values)}'", _TIGHT
            case ast.Call(ast.Name("product"), [first, second]):
                return f"{text(first, 4)} * {text(second, 5)}", 4
            case ast.Call(ast.Name(name), arguments):
                return f"{name}({', '.join(map(text, arguments))})", _TIGHT
            case ast.List([]):
                return "zeros_row_vector(0)", _TIGHT
            case ast.List(values):
                inside = ", ".join(map(text, values))
                return f"{{{inside}}}" if re.fullmatch(r"[\d, ]+", inside) else f"[{inside}]", _TIGHT
            case ast.Subscript(matrix, ast.Tuple([ast.Constant(int(row)), ast.Constant(int(column))])):
                return f"{text(matrix)}[{row + 1}, {column + 1}]", _TIGHT
        return ast.unparse(node), _TIGHT


def _kind(axes: int) -> str:
    return ("real", "vector", "matrix")[axes]


def _definition(kind: str, name: str, arguments: dict[str, str], neutral: list[str]) -> str:
    sizes: dict[str, Size] = {x: (f"rows({x})",) * 2 if k == "matrix" else () for x, k in arguments.items()}
    header = f"{kind} {name}({', '.join(f'{k} {x}' for x, k in arguments.items())}) {{"
    return "\n".join([header, *(f"  {line}" for line in _Function(sizes).lines(neutral)), "}"])


def _routine(name: str, source: str) -> str:
    header, *lines = source.splitlines()
    arguments = dict(re.findall(r"(\w+): (\w+)", header))
    return _definition(header.split()[-1].rstrip(":"), name, arguments, [line[4:] for line in lines])


def _folded(line: str) -> str:
    if len(line) <= WIDTH or line.lstrip().startswith("//"):
        return line
    indent = " " * 8
    rows = line.replace("], [", f"],\n{indent}[").replace("[[", f"[\n{indent}[").splitlines()
    return "\n".join(
        textwrap.fill(row, WIDTH, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False)
        for row in rows
    )


def write(export: Export) -> str:
    name = export.name
    if ending := re.search(_SPECIAL_ENDING, name):
        raise RatesymError(
            f"{name!r} cannot name a function in stan, where {ending[0]} has a meaning. End it differently."
        )
    arguments = list(export.arguments)
    for k, word in enumerate(arguments):
        while word.endswith("__") or word in (name, *arguments[:k], *arguments[k + 1 :]):
            word += "x"
        arguments[k] = word
    written = body(export.recipe, arguments, [name, *CALLED.split()])
    kind = _kind(len(export.shape))
    available = definitions(_PRIMITIVES.replace("RESULT", kind))
    available |= {helper: _routine(helper, source) for helper, source in definitions(ROUTINES).items()}
    # Its name is put in last, since it may be that of a helper.
    main = _definition(kind, "MAIN", dict.fromkeys(arguments, "real"), written.lines)
    used = needed(main, available)
    names = {helper: f"{name}_{helper}" for helper in used} | {"MAIN": name}
    text = renamed("\n\n".join([*(available[helper] for helper in used), main]), names)
    block = "\n".join(map(_folded, textwrap.indent(text, "  ").splitlines()))
    comment = export.comment("//", *written.notes, "Invalid values are rejected.", method=written.method)
    return f"{comment}\nfunctions {{\n{block}\n}}\n"
