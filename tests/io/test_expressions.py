import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st

from ratesym import RatesymError
from ratesym.io.expressions import parse_expression

a, b = sympy.symbols("a b")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("0.1", sympy.Rational(1, 10)),
        ("2.5e-3", sympy.Rational(1, 400)),
        ("-a^2", -(a**2)),
        ("2**-1 * a", a / 2),
        ("2^3^2", 512),
        ("a/b/2", a / (2 * b)),
        ("−(a × b²)", -a * b**2),
        ("exp(a) + sqrt(4)", sympy.exp(a) + 2),
        ("E*I*pi*lambda*κ", sympy.Mul(*map(sympy.Symbol, ["E", "I", "pi", "lambda", "κ"]))),
    ],
)
def test_values(text, expected):
    assert parse_expression(text) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("9**9**9", "exponent"),
        ("((9^99)^99)^99", "digits"),
        ("(a^99)^99", "exponent"),
        ("exp(exp(exp(9)))", "exponent"),
        ("1e999999999", "digits"),
        ("(" * 1000 + "a" + ")" * 1000, "nested"),
        ("a+" * 3000 + "a", "characters"),
        ("1/0", "zero"),
        ("sqrt(-1)", "real"),
        ("2a", r"2\*a"),
        ("a(b)", "For a product"),
        ("(a", "ends too soon"),
        ("__import__('os').getcwd()", "not exp"),
    ],
    ids=lambda text: text[:20],
)
def test_refusals(text, message):
    with pytest.raises(RatesymError, match=message):
        parse_expression(text)


@settings(max_examples=400)
@given(
    st.lists(st.sampled_from([*"ab019.+-*/^() ,²", "**", "exp(", "log(", "sqrt(", "e"]), max_size=12).map(
        "".join
    )
)
def test_any_text_gives_an_expression_or_a_clear_error(text):
    try:
        value = parse_expression(text)
    except RatesymError as error:
        assert "Cannot read" in str(error)
    else:
        assert not value.has(sympy.nan, sympy.zoo, sympy.Float)
