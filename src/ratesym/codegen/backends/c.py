"""Export to C99, in the part of it that is also C++."""

import ast
from typing import ClassVar

from ratesym.codegen.export import Export
from ratesym.codegen.pasting.listing import is_call, names_read
from ratesym.codegen.translation import ATOM, Translator, as_text, indented

HAS_PLAIN = True
OTHER_NAMES = ("c99",)
RESERVED = """
    auto break case char const continue default do double else enum extern float for goto if inline int long
    register restrict return short signed sizeof static struct switch typedef union unsigned void volatile
    while asm bool typeof linux unix NAN INFINITY HUGE_VAL NULL errno out index
"""
RESERVED_PREFIXES = ("M_", "FP_")
# The keywords of C++ and of later C, the macros of common headers, and the functions that the code calls.
CALLED = """
    alignas alignof and and_eq bitand bitor catch char8_t char16_t char32_t class co_await co_return co_yield
    compl concept const_cast consteval constexpr constinit decltype delete dynamic_cast explicit export false
    friend mutable namespace new noexcept not not_eq nullptr operator or or_eq private protected public
    reinterpret_cast requires static_assert static_cast template this thread_local throw true try typeid
    typename typeof_unqual using virtual wchar_t xor xor_eq
    I complex imaginary noreturn i386 stdin stdout stderr EOF BUFSIZ EDOM ERANGE HUGE HUGE_VALF HUGE_VALL SNAN
    SNANF SNANL MAXFLOAT MATH_ERRNO MATH_ERREXCEPT math_errhandling RAND_MAX INT_MAX INT_MIN DBL_MAX DBL_MIN
    DBL_EPSILON DOMAIN SING OVERFLOW UNDERFLOW TLOSS PLOSS BIG_ENDIAN LITTLE_ENDIAN BYTE_ORDER
    exp expm1 log log1p sqrt pow cos sin acos atan atan2 cosh sinh tanh floor fabs fmax fmin repeat
"""
# Each of these also has forms for other types of number.
_MATHEMATICS = """
    acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh drem erf erfc exp exp2 exp10 expm1 fabs
    fdim finite floor fma fmax fmin fmod frexp gamma hypot ilogb isinf isnan j0 j1 jn ldexp lgamma llrint
    llround log log10 log1p log2 logb lrint lround modf nan nearbyint nextafter nextdown nextup nexttoward pow
    pow10 remainder remquo rint round roundeven scalb scalbln scalbn significand sin sincos sinh sqrt tan tanh
    tgamma trunc y0 y1 yn cabs carg cexp cimag clog conj cpow cproj creal csqrt fadd fsub fmul fdiv dadd dsub
"""
LIBRARY = f"""{" ".join(name + kind for name in _MATHEMATICS.split() for kind in ("", "f", "l"))}
    canonicalize fpclassify isfinite isnormal iszero issubnormal signbit signgam isgreater isless isunordered
    lerp float_t double_t size_t FILE std main assert abort abs labs div exit free malloc calloc realloc rand
    srand random qsort bsearch system getenv atof atoi time clock signal raise printf fprintf sprintf scanf
    puts gets getc putc getchar putchar remove rename rewind fopen fclose memcpy memmove memset memcmp strlen
    strcpy strcmp rindex read write open close link select step isalpha isdigit tolower toupper
"""
_TYPES = {"float": "double ", "int": "int ", "bool": "int ", "Vector": "double *", "None": "void "}


class C(Translator):
    words: ClassVar = {"True": "1", "False": "0", "abs": "fabs", "max": "fmax", "min": "fmin", "_": "repeat"}
    first_index = 0
    terminator = ";"
    # Those variables that are first set inside a block, and may be read after it.
    hoisted: dict[str, str]

    def body(self, node: ast.FunctionDef) -> list[str]:
        self.hoisted = {}
        lines = super().body(node)
        read = set(names_read(node))
        unused = [f"(void) {a.arg};" for a in node.args.args[:-1] if a.arg not in read]
        declarations = [f"{_TYPES[kind]}{name} = 0;" for name, kind in self.hoisted.items()]
        return [*indented([*unused, *declarations]), *lines]

    def define(self, name: str, arguments: dict[str, str], body: list[str]) -> list[str]:
        listing = ", ".join(_TYPES[kind] + argument for argument, kind in arguments.items())
        return [f"static {_TYPES[self.result_kind(self.current)]}{name}({listing})", "{", *body, "}"]

    def loop(self, counter: str, count: str, body: list[str]) -> list[str]:
        return self.compound("for", f"int {counter} = 0; {counter} < {count}; {counter}++", body)

    def assignment(self, target: str, value: ast.expr) -> list[str]:
        if isinstance(value, ast.Call) and is_call(value, "zeros"):
            return [f"double {target}[{self.expression(value.args[0])}] = {{0.0}};"]
        if target.isidentifier() and target not in self.kinds:
            if self.depth == 1:
                target = _TYPES[self.kind(value)] + target
            else:
                self.hoisted[target] = self.kind(value)
        return super().assignment(target, value)

    def refusal(self, condition: ast.expr, message: str) -> list[str]:
        leaving = self.leave("1" if self.current in self.functions else "")
        return [f"if (!{self.expression(condition, ATOM)}) {leaving}"]

    def array(self, target: str, texts: list[str], is_whole: bool) -> list[str]:
        if target == "out":
            rows = self.in_rows(target, [f"out[{k}] = {text};" for k, text in enumerate(texts)])
            return [" ".join(row) for row in rows]
        kind = "static const int" if is_whole else "double"
        return self.between(f"{kind} {target}[{len(texts)}] = {{", target, texts, "};")


def write(export: Export) -> str:
    listing = export.listing()
    usage = f"Writes {export.width} values to out, row by row" if export.shape else "Writes one value to out"
    usage += ": all NaN if the input is not valid." if listing.refuses else "."
    functions = [*listing.helpers, listing.main] if listing.has_status else listing.helpers
    c = C(functions, f"{export.name}_", export.columns)
    undefined = f"for (int index = 0; index < {export.width}; index++) out[index] = NAN;"
    if not listing.has_status:
        body = [*indented([undefined] if listing.refuses else []), *c.body(listing.main)]
    else:
        body = indented(
            c.compound("if", f"{export.call(export.arguments, 'out')} > 0", indented([undefined]))
        )
    arguments = ", ".join([*(f"double {argument}" for argument in export.arguments), "double *out"])
    return f"""{export.comment("//", usage, *listing.notes, method=listing.method)}
#include <math.h>

{c.translated()}{as_text([f"void {export.name}({arguments})"])}
{{
{as_text(body)}
}}
"""
