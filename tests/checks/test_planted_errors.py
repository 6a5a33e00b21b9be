"""Each derivation and prover is run with an error written into its own source, and its check must fail."""

import inspect
import re
import sys
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from pathlib import Path
from types import CodeType

import pytest
from structures import KINDS

import ratesym as rs
from ratesym.checks.certificate import Certificate
from ratesym.checks.indexed.claim import Claim
from ratesym.checks.indexed.proofs import RuleProof
from ratesym.checks.proofs import Evidence

PACKAGE = Path(rs.__file__).parent


@dataclass(frozen=True)
class Plant:
    """`result` is Python that makes one. `right` is text from the source, and `wrong` takes its place."""

    result: str
    right: str
    wrong: str


def matrix(text):
    return [row.split() for row in text.split(";")]


NAMES = {
    "rs": rs,
    "m": rs.model,
    "kind": lambda name: KINDS[name][0](),
    "own": lambda text: rs.Model(matrix(text)),
    "chain": lambda text: rs.Chain(matrix(text)),
}
RUIN = "chain('1 0 0 0; q * p 0; 0 q * p; 0 0 0 1')"
SELECTION = "own('* (b-a)/(1-exp(a-b)) (c-a)/(1-exp(a-c)); (a-b)/(1-exp(b-a)) * k; (a-c)/(1-exp(c-a)) 1 *')"
CYCLE = "own('* a 1; 1 * 1; 1 1 *')"
DECAY = "return self.variable**order * exponential(point * self.variable)"
EIGENVALUE = "values += roots * self.spectrum.multiplicity(part.mode)"
WEIGHT = "weights[j] = weights[i] * (rates[i][j] / rates[j][i])"
SHARE = "rows.append([presenter.fraction(fraction) for fraction in fractions])"
MINOR = "weights = [*(row[0] for row in solution), minor]"
INVERSE = "return inverse.xreplace({observed: decay, name: shape})"
LOGDET = "value = -sympy.log(determinant / sympy.sqrt(sympy.Mul(*rows, *columns))) / size"
ABSORBED = "*chances[i], time = (field.ratio(entry, denominator) for entry in row)"
UNBALANCED = "if i < j and not is_balanced(i, j)])"
SPREAD = "sympy.Add(*(g * p for g, p in pairs)) ** 2"


def sevenfold(result, text, factor):
    return Plant(result, text, text.replace(factor, f"7 * {factor}", 1))


PLANTS = [
    sevenfold(
        "m('K80').transition().subs(t='s')", "value = within_limits(definition, changes)", "within_limits"
    ),
    Plant(
        "m('K80').transition().subs(t='2*s')",
        "changes = dict(values)\n        for",
        "changes = {}\n        for",
    ),
    Plant("m('HKY85').transition() @ m('K80').transition()", "first[i] * second[j]", "first[j] * second[i]"),
    Plant(
        "m('K80').transition() - 1", "_OPERATORS[sign](sides[0][i], sides[1][j])", "sides[1][j] - sides[0][i]"
    ),
    Plant("m('K80').transition()[0, 1].apply(abs)", "{x: entry}", "{x: 1 - entry}"),
    Plant("m('HKY85').transition().transpose()", "[i * width + j for j", "[j * width + i for j"),
    Plant("m('HKY85').transition().sum(0)", "sides[0][k] for k in group)", "sides[0][k] for k in group[1:])"),
    Plant("m('K80').transition().trace()", "[:: formula.shape[0] + 1]", "[:: formula.shape[0]]"),
    Plant(
        "(P := m('JC69').transition())[0, 0] - P[0, 1]", "sympy.exp(unit * monomial)", "sympy.exp(monomial)"
    ),
    Plant("m('GTR').transition()[0, 1].series('t', 3)", "** k / sympy.factorial(k) for k", "** k for k"),
    Plant("m('K80+G').transition()[0, 1].series('t', 3)", "[1 + k / plain(shape)", "[1 - k / plain(shape)"),
    Plant("m('JC69').distance().series('p', 3)", "(-1) ** (k + 1), k)", "1, k)"),
    Plant(
        "m('K80').transition()[0, 2].limit('kappa', 'oo')", "sympy.exp(centre) / sympy.fac", "1 / sympy.fac"
    ),
    Plant(
        "m('HKY85').transition().limit('t', 'oo')",
        "[forms[entry] for entry in limit]",
        "[forms[entry] for entry in limit[::-1]]",
    ),
    sevenfold("m('HKY85').diagonalisation().stacked", "self._shown(entry / norm)", "self._shown"),
    sevenfold("m('GTR').diagonalisation().stacked", "diagonal[i] if i == j else -rates[i][j]", "diagonal[i]"),
    sevenfold("kind('parts').transition()", DECAY, "point"),
    sevenfold("kind('parts at their own speeds').transition()", '"r", "rho") * time)', "time"),
    Plant(
        "kind('parts').transition()",
        "tuple(zip(*axes, strict=True)))",
        "tuple(zip(*axes, strict=True))[::-1])",
    ),
    Plant("kind('pairs').transition()", "(1 - Delta(*targets)) * crossed", "crossed"),
    Plant(
        "kind('triples').transition()", "map(targets.index, dict.fromkeys(targets))", "range(len(targets))"
    ),
    sevenfold("kind('counts').transition()", "Binomial(m, k) * entry(base, a, 1)", "Binomial"),
    sevenfold("kind('covarion').transition()", 'x * writer.brief(r, "r", "rho")', "x"),
    sevenfold("kind('covarion').transition()", "coefficient * self.at(derivative, x, -rate)", "rate"),
    sevenfold("kind('classes').transition()", "exponential(-scale * decay(target) * time)", "time"),
    sevenfold("kind('two levels').transition()", "fast = overall + extra_total(target)", "overall"),
    Plant(
        "kind('ordered').transition()", "term = sympy.cos((i + HALF) * angle)", "term = sympy.cos(i * angle)"
    ),
    sevenfold("kind('biased').transition()", "(2 * mean * sympy.cos(angle) - up - down)", "mean"),
    sevenfold("kind('births and deaths').transition()", "- death(place) * before", "before"),
    sevenfold("kind('births and deaths').transition()[0, 1]", "(coefficient / leading)", "coefficient"),
    Plant("kind('cycle').transition()", "angle(m) - turning * time", "angle(m) + turning * time"),
    sevenfold("kind('stages').transition()", "exponential(-rate * time) / Factorial(m)", "Factorial"),
    sevenfold("kind('ruin').transition()", "(a, b): scale * block.rate(a, b)", "scale"),
    Plant("kind('two phases').transition()", "math.comb(repeats + k - 1, k)", "math.comb(repeats + k, k)"),
    sevenfold("kind('biased').with_gamma().transition()", "-call.args[0] / time)", "call"),
    sevenfold(
        "kind('parts').with_gamma().transition()", "base = 1 - point * self.variable / self.shape", "point"
    ),
    sevenfold("kind('parts').transition().diff('a')", "result = slopes[expression]", "slopes"),
    sevenfold("kind('counts').eigenvalues()", "self.writer.k * parts[0](1)", "parts"),
    sevenfold(
        "kind('classes').eigenvalues()", '[-scale * self.writer.brief(decay, "q", "r", "nu")]', "scale"
    ),
    Plant("kind('triples').stationary()", "body *= Orders(*indices)", "pass"),
    Plant("m('HKY85+G4').transition()", "node.xreplace({t: rate * t})", "node.xreplace({t: 7 * rate * t})"),
    sevenfold("m('GTR+R2').transition()", "Category(weight / total, rate * total / flow)", "rate"),
    Plant("m('K80+G4').distance()", "time_to_change(1 - value,", "time_to_change((1 - value) / 7,"),
    sevenfold("m('HKY85').transition()", DECAY, "point"),
    sevenfold("m('HKY85').transition()['A', 'C']", DECAY, "point"),
    sevenfold(f"{SELECTION}.transition()", DECAY, "point"),
    Plant("m('GTR').transition()", "-weight * (a + b), weight]", "-weight * (a - b), weight]"),
    Plant(
        "m('JC69+I').transition()",
        "scale(scaling) / (1 - working.definition.site_rates.invariant)",
        "scale(scaling)",
    ),
    Plant("m('JC69').transition(closed_form=False)", '{joined((a, b))}")(t)', '{joined((a, a))}")(t)'),
    Plant(
        "m('K80').transition()['A']", "sum(at[:-1]) * self.shape[-1] + at[-1]", "at[-1] * self.shape[-1] // 2"
    ),
    Plant("m('TN93').eigenvalues()", EIGENVALUE, EIGENVALUE.replace("roots", "[7 * x for x in roots]")),
    sevenfold("m('HKY85').stationary()", SHARE, "presenter"),
    sevenfold("m('UNREST').stationary()", MINOR, "minor"),
    sevenfold("m('HKY85').scale()", "return presenter.fraction(self.mean_rate**-1)", "presenter"),
    sevenfold("m('HKY85').rates()", "return [factor * rate for rate in row]", "factor"),
    sevenfold("m('HKY85').holding_times()", "return [1 / factor / -row[i] if", "1"),
    sevenfold("m('HKY85').jump_chain()", "return [rate / -row[i] if i != j", "rate"),
    Plant("m('HKY85').ts_tv_ratio()", "if (j - i) % 2 == odd]", "if (j - i) % 2 != odd]"),
    sevenfold(
        "m('F81').expected_identity()", "frequency * transition.expr[i, i] for i, frequency", "frequency"
    ),
    Plant("m('JC69').time_to_identity()", "wanted = sympy.log(wanted)", "wanted = 7 * sympy.log(wanted)"),
    sevenfold(
        "m('K80').pattern_probability('(A:x,G:y)')",
        "return sympy.Add(*map(sympy.Mul, pi, partial[0], strict=False))",
        "sympy",
    ),
    sevenfold("m('HKY85').pattern_probability('((A,G),C,T)')", "*(p * x for p, x in zip(row, below,", "p"),
    sevenfold("m('K80').expected_counts()", "(sympy.S.One if is_time else rate)", "rate"),
    sevenfold(
        "m('K80').dwell_times('A')", "return (_function(first, time) - _function(second, time))", "_function"
    ),
    sevenfold("m('LG').dwell_times('A')", "a / b if k % size in reach[k // size]", "a"),
    sevenfold("m('TN93').distance()", INVERSE, "inverse"),
    sevenfold("m('K80+G').distance()", INVERSE, "inverse"),
    sevenfold("m('GTR').distance()", "value = moving * undone(", "moving"),
    Plant(
        "m('GTR+G').distance()",
        "proportion.get((i, j), 0) / (2 * pi[i]",
        "proportion.get((i, j), 0) / (7 * pi[i]",
    ),
    Plant("rs.logdet_distance()", LOGDET, LOGDET + " * 7"),
    sevenfold("m('K80').distance_variance()", SPREAD, "sympy"),
    sevenfold("rs.logdet_variance()", SPREAD, "sympy"),
    sevenfold(
        "m('K80').transition().jacobian()",
        "return [entry.xreplace(renamed) for entry in flattened(self.formulas[position]._rows)]",
        "entry.xreplace",
    ),
    *(
        Plant(
            result,
            "diff(variable) for variable in self.variables]",
            "diff(variable) for variable in self.variables[::-1]]",
        )
        for result in ("m('K80').transition().jacobian()", "kind('parts').transition().jacobian('t', 'a')")
    ),
    sevenfold("m('HKY85').transition().diff('kappa')", "expression.diff(s) * speed for", "expression"),
    sevenfold(
        "m('GTR').transition().diff('a')", "slope = _slope(definition.xreplace(marks), speeds)", "_slope"
    ),
    Plant("rs.gtr_conversion('PAML', 'IQ-TREE')", '"AG" if target == "PAML" else "GT"', '"AC"'),
    sevenfold("rs.gtr_conversion('RAxML', 'PAML')", "[rates[pair] / rates[reference] for", "rates"),
    Plant("rs.kappa_conversion('R', 'kappa')", "- start) / (end - start))", "- start) / (end - start) / 7)"),
    sevenfold("rs.log_odds('K80')", "factor = exact(scale.per) /", "exact"),
    Plant(
        "rs.log_odds('HKY85')", "probability / frequencies[k % size]", "probability / frequencies[k // size]"
    ),
    Plant("chain('* a; b *').transition()", "form.entries(Power(n))", "form.entries(Power(n + 1))"),
    Plant("chain('* a; b *').eigenvalues()", EIGENVALUE, EIGENVALUE.replace("roots", "[-x for x in roots]")),
    sevenfold("chain('* a; b *').stationary()", SHARE, "presenter"),
    Plant(f"{RUIN}.absorption()", ABSORBED, ABSORBED.replace("entry, d", "7 * entry, d")),
    Plant(f"{RUIN}.limit()", ABSORBED, ABSORBED.replace("entry, d", "7 * entry, d")),
    Plant(f"{RUIN}.absorption_steps()", "time / generator.scale", "time / generator.scale / 7"),
    Plant("own('* a; 0 *').absorption_times()", "time / generator.scale", "time / generator.scale / 7"),
    Plant(
        "m('K80').hitting_times('A')", "presenter.brief(value) / factor", "presenter.brief(value) * factor"
    ),
    Plant(
        "m('HKY85').distribution('A=x,C=1-x')",
        "weights[function].append(weight)",
        "weights[function] = [weight]",
    ),
    sevenfold("m('K80').pattern_probability('(A,C)', 'A')", "(p * x for p, x in zip(row, below,", "p"),
    Plant("chain('* a; b *').hitting_times('1')", "time / generator.scale", "time / generator.scale / 7"),
    Plant("m('GTR').reversibility()", WEIGHT, WEIGHT + " / 7"),
    Plant(
        "m('T92').reversibility()",
        "commonest_monomial(generator, weights) * sign",
        "commonest_monomial(generator, weights) * -sign",
    ),
    Plant(f"{CYCLE}.reversibility()", UNBALANCED, "if False])"),
    Plant(
        f"{CYCLE}.reversibility()", "return Decision(None, conditions,", "return Decision(False, conditions,"
    ),
    Plant("m('UNREST').reversibility()", "Decision(None, conditions,", "Decision(None, conditions[1:],"),
    Plant("own('* a; b *').reversibility()", "targets if i not in generator.successors[j]]", "targets]"),
    sevenfold("own('* a; 0 *').reversibility()", "definition.rates[source][target]),", "definition"),
    Plant("chain('* a b; b * a; a b *').reversibility()", UNBALANCED, "if False])"),
    Plant(
        "rs.FloatChain([[.5, .2, .3], [.1, .8, .1], [.4, .3, .3]]).reversibility()",
        "gaps[i, j] <= _BALANCED",
        "True",
    ),
    Plant(
        "m('GTR').lumpability('AG/CT')",
        "(rates[0], rate) for rate in rates[1:]",
        "(rate, rate) for rate in rates",
    ),
    Plant("m('GTR').lumpability('AG/CT')", "if not numerators and not singular:", "if True:"),
    Plant(
        "m('HKY85').lumpability('AG/CT')",
        "[target] for target in group))",
        "[target] for target in group[:1]))",
    ),
    Plant(
        "m('K80').special_case_of(m('GTR'))",
        "symbol: writer.fraction(generator.reduced(solution[unknown]))",
        "symbol: 7 * writer.fraction(generator.reduced(solution[unknown]))",
    ),
    Plant("m('GTR').special_case_of(m('K80'))", "if not numerators and not singular:", "if True:"),
    Plant(
        "m('GTR').lie_closure()",
        "if freedom < len(basis):",
        "if proof(True, steps[0]):\n        return proof(True, steps[0])\n    if False:",
    ),
    Plant(
        "m('K81').lie_closure()",
        "basis[i] * basis[j] - basis[j] * basis[i]",
        "basis[i] * basis[j] + flint.fmpq_mat(size, size, range(size**2))",
    ),
    Plant(
        "m('K80').verify(transition={'AC': '1/4 - exp(-t)/4'})",
        "return _refutation(subject, reading, failure, long)",
        "return Verification('', True, [], (), JudgesClaim(question, claimed, long[0]))",
    ),
    Plant(
        "m('F81').verify(weights=[1, 1, 1, 1])",
        "counterexample=failure.point,",
        "counterexample={symbol: x**0 / 4 for symbol, x in failure.point.items()},",
    ),
    Plant(
        "m('JC69').verify(transition={'AC': '1/4 - exp(-4*t)/4'})",
        "            return convention\n",
        "            return replace(convention, speed=2 * convention.speed)\n",
    ),
    Plant(
        "m('JC69').verify(distance='-3/4*log(1 - 4*p/3)')",
        "test = None if failure else question.proof(claimed)",
        "test = None",
    ),
]


@cache
def sources():
    return {
        path: path.read_text(encoding="utf-8") for path in PACKAGE.rglob("*.py") if "checks" not in path.parts
    }


def functions_in(code):
    for constant in code.co_consts:
        if isinstance(constant, CodeType) and constant.co_name.startswith("<generic parameters"):
            yield from functions_in(constant)
        elif isinstance(constant, CodeType) and not re.search("<|__annotate__", constant.co_qualname):
            if constant.co_flags & inspect.CO_OPTIMIZED:
                yield constant
            else:
                yield from functions_in(constant)


def plant_error(monkeypatch, plant):
    """Swap the code of the one function whose source has the text."""
    (path,) = (path for path, text in sources().items() for _ in range(text.count(plant.right)))
    text = sources()[path]
    line = text[: text.index(plant.right)].count("\n") + 1
    compiled = compile(text.replace(plant.right, plant.wrong), str(path), "exec")
    code = max(
        (c for c in functions_in(compiled) if c.co_firstlineno <= line), key=lambda c: c.co_firstlineno
    )
    target = import_module(".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts))
    for name in code.co_qualname.split("."):
        target = inspect.getattr_static(target, name)
    monkeypatch.setattr(
        inspect.unwrap(getattr(target, "func", None) or getattr(target, "fget", target)), "__code__", code
    )


def forget_results():
    for name, module in list(sys.modules.items()):
        if name.startswith("ratesym."):
            for value in vars(module).values():
                if getattr(value, "__module__", "") == name and hasattr(value, "cache_clear"):
                    value.cache_clear()


def made(plant):
    forget_results()
    try:
        return eval(plant.result, dict(NAMES))
    finally:
        forget_results()


@pytest.mark.parametrize("plant", PLANTS, ids=lambda plant: plant.result[-50:])
def test_a_planted_error_fails_the_check(plant, monkeypatch):
    assert made(plant).check()
    plant_error(monkeypatch, plant)
    assert made(plant).check() is False


def test_every_public_result_has_a_planted_error():
    public = {name: getattr(rs, name) for name in rs.__all__}
    members = [
        member
        for owner in public.values()
        if inspect.isclass(owner)
        for member in inspect.getmembers(owner, inspect.isfunction)
    ]
    deriving = {
        name
        for name, function in [*public.items(), *members]
        if inspect.isfunction(function)
        and not name.startswith("_")
        and re.search(r"\b(Formula|Proof)\b", str(function.__annotations__.get("return")))
    }
    called = {name for plant in PLANTS for name in re.findall(r"\.(\w+)\(", plant.result)}
    assert deriving - called == set()
    assert {"transition", "log_odds", "lie_closure", "limit"} <= deriving


def test_every_kind_of_check_has_a_planted_error():
    def leaves(kind):
        return {leaf for child in kind.__subclasses__() for leaf in leaves(child)} or {kind}

    for path in (PACKAGE / "checks").glob("[a-z]*.py"):
        import_module(f"ratesym.checks.{path.stem}")
    results = [made(plant) for plant in PLANTS]
    used = {type(r.evidence if isinstance(r, rs.Proof) else r.certificate) for r in results}
    assert leaves(Certificate) | leaves(Evidence) == used

    def claims(claim):
        return {type(claim)}.union(*map(claims, claim.parts))

    proofs = [result.rule.proof for result in results if hasattr(result, "rule")]
    assert leaves(RuleProof) == set(map(type, proofs))
    assert leaves(Claim) <= set().union(*(claims(proof.claim) for proof in proofs if hasattr(proof, "claim")))
