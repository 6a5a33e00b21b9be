import itertools
import json
import math
import pickle

import numpy
import pytest
from oracles import ROOT
from scipy.linalg import expm
from scipy.optimize import minimize

import ratesym as rs
from ratesym.phylo.likelihood.engine import Engine
from ratesym.phylo.traits.engine import TraitEngine

pytestmark = pytest.mark.filterwarnings("ignore::ratesym.RatesymNotice")

LIZARDS = ROOT / "examples" / "lizards.csv", ROOT / "examples" / "lizards.nwk"
# A stem, a polytomy, and branches of length 0.
AWKWARD = "(((a:1,b:0,c:2.5):0.7,(d:0.3,e:40):0,f:1.5):0.6);"
TIPS = {"a": "x", "b": "y", "c": "x/z", "d": "z", "e": "?", "f": "y"}
BARCODE = rs.from_edges("0 -> 1: a; 0 -> 2: b")


def by_enumeration(tree, tips, states, rates, prior):
    """The likelihood with each state at the root, summed over all states of the inner nodes."""
    tree = rs.read_tree(tree)
    matrices = [None, *(expm(rates * length) for length in tree.lengths[1:])]
    choices = [
        [
            k
            for k, state in enumerate(states)
            if tips.get(label, "?") == "?" or state in tips[label].split("/")
        ]
        for label in tree.labels
    ]
    totals = numpy.zeros(len(states))
    for chosen in itertools.product(*choices):
        steps = (matrices[node][chosen[up], chosen[node]] for node, up in enumerate(tree.parents) if node)
        totals[chosen[0]] += prior[chosen[0]] * math.prod(steps)
    return totals


def by_recursion(tree, tips, states, rates, prior):
    partials = numpy.array(
        [[tips.get(label, state) == state for state in states] for label in tree.labels], float
    )
    values, vectors = numpy.linalg.eig(rates)
    decays = numpy.exp(numpy.outer([0, *tree.lengths[1:]], values))
    matrices = (vectors * decays[:, None] @ numpy.linalg.inv(vectors)).real
    for node in range(len(tree.parents) - 1, 0, -1):
        partials[tree.parents[node]] *= matrices[node] @ partials[node]
    return math.log(partials[0] @ prior)


def lizard_column(k):
    rows = [line.split(",") for line in LIZARDS[0].read_text().splitlines()[2:]]
    return {row[0]: row[k] for row in rows}


@pytest.mark.parametrize(
    ("root", "prior"),
    [("equal", [1 / 3] * 3), ("y", [0, 1, 0]), ("x=0.2,z=0.8", [0.2, 0, 0.8]), ("stationary", None)],
)
def test_likelihood_and_root_agree_with_enumeration(root, prior):
    rates = numpy.array([[-0.7, 0.5, 0.2], [0.1, -0.1, 0], [3, 1, -4]])
    prior = prior or expm(rates * 1000)[0]
    fit = rs.fit_trait(TIPS, AWKWARD, rs.Model(rates, states="xyz"), root=root)
    totals = by_enumeration(AWKWARD, TIPS, "xyz", rates, prior)
    assert fit.log_likelihood == pytest.approx(math.log(totals.sum()), abs=1e-11)
    assert list(fit.root.values()) == pytest.approx(totals / totals.sum(), abs=1e-11)
    assert fit.rates == pytest.approx(rates)


@pytest.mark.parametrize("root", ["z", "stationary"])
def test_the_gradient_is_that_of_the_kernels(root):
    fit = rs.fit_trait(TIPS, AWKWARD, "ARD", root=root, starts=1)
    start = fit.parameterisation.moved_to(numpy.linspace(-2, 1, 6))
    found = [kind(fit.patterns, start.numeric, fit.topology).gradient() for kind in (Engine, TraitEngine)]
    assert found[0][0] == pytest.approx(found[1][0], abs=1e-12)
    first, second = (start.parametric.input_gradient(start.numeric, each[1])[:7] for each in found)
    assert first == pytest.approx(second, abs=1e-10)


@pytest.mark.parametrize(
    ("model", "column", "expected"),
    [
        ("ER", "habitat", -36.883764),
        ("SYM", "habitat", -36.191759),
        ("ARD", "habitat", -35.745569),
    ],
)
def test_phytools_is_matched(model, column, expected):
    """The values are those of fitMk, in phytools 1.5.1."""
    assert rs.fit_trait(*LIZARDS, model, column=column).log_likelihood == pytest.approx(expected, abs=2e-5)


@pytest.mark.parametrize("root", ["equal", "stationary"])
def test_rates_and_errors_agree_with_a_plain_fit(root):
    tips = lizard_column(2)
    tree = rs.read_tree(LIZARDS[1])
    fit = rs.fit_trait(tips, tree, "ARD", root=root)

    def cost(pair):
        a, b = abs(pair)
        prior = [0.5, 0.5] if root == "equal" else [b / (a + b), a / (a + b)]
        return -by_recursion(tree, tips, fit.states, numpy.array([[-a, a], [b, -b]]), prior)

    best = minimize(cost, [0.02, 0.02], method="Nelder-Mead", options={"xatol": 1e-7}).x
    assert list(fit.parameters.values()) == pytest.approx(best, rel=1e-3)
    steps = numpy.eye(2) * 1e-5
    information = [
        [
            (cost(best + u + v) - cost(best + u - v) - cost(best - u + v) + cost(best - u - v)) / 4e-10
            for v in steps
        ]
        for u in steps
    ]
    errors = numpy.sqrt(numpy.linalg.inv(information).diagonal())
    assert list(fit.standard_errors.values()) == pytest.approx(errors, rel=3e-3)


@pytest.mark.parametrize("model", ["SYM", rs.from_edges("cold -> warm: mu; warm -> cold: mu*exp(s)")])
@pytest.mark.parametrize("unit", [1e6, 1e-7])
def test_the_unit_of_time_only_rescales_the_rates(model, unit):
    tree = rs.read_tree(LIZARDS[1])
    other = rs.Tree(tree.parents, tree.labels, (None, *(length * unit for length in tree.lengths[1:])))
    first, second = (rs.fit_trait(lizard_column(2), each, model, starts=2) for each in (tree, other))
    assert second.log_likelihood == pytest.approx(first.log_likelihood, abs=1e-6)
    assert second.rates * unit == pytest.approx(first.rates, rel=2e-3)
    name = next(iter(first.parameters))
    assert second.standard_errors[name] * unit == pytest.approx(first.standard_errors[name], rel=1e-2)


def test_expressions_reach_the_maximum_of_plain_rates():
    own = rs.from_edges("cold -> warm: mu*(1 - p); warm -> cold: mu*p")
    first, second = (rs.fit_trait(*LIZARDS, model, column="climate", starts=3) for model in (own, "ARD"))
    assert first.log_likelihood == pytest.approx(second.log_likelihood, abs=1e-4)


def test_several_starts_leave_a_lower_peak():
    tree = rs.read_tree(
        "((((a16:96,a4:96):56,(((a12:25,a15:25):50,(a3:52,a8:52):23):28,(a9:3,a2:3):100):49):110,(((a13:"
        "31,a5:31):101,((a11:3,a19:3):38,(a18:24,a1:24):17):92):118,(a10:91,(a6:33,a17:33):57):160):12):"
        "12,(b0:174,(a14:151,a7:151):22):100);"
    )
    tips = {name: name[0] for name in tree.tip_names}
    one, many = (rs.fit_trait(tips, tree, "ARD", starts=starts) for starts in (1, 12))
    assert many.log_likelihood > one.log_likelihood + 0.1
    assert by_recursion(tree, tips, many.states, many.rates, [0.5, 0.5]) == pytest.approx(many.log_likelihood)


def test_dollo_on_a_star_has_its_closed_form():
    """Three of ten tips have lost the trait by time 2."""
    star = "(" + ",".join(f"t{k}:2" for k in range(10)) + ");"
    tips = {f"t{k}": "absent" if k < 3 else "present" for k in range(10)}
    fit = rs.fit_trait(tips, star, rs.from_edges("present -> absent: loss"), root="present")
    assert fit.parameters["loss"] == pytest.approx(-math.log(0.7) / 2, rel=1e-4)
    assert fit.standard_errors["loss"] == pytest.approx(math.sqrt(0.3 / 7) / 2, rel=1e-3)
    assert pickle.loads(pickle.dumps(fit)).root_prior == {"present": 1, "absent": 0}


def test_ordered_states_change_only_to_their_neighbours():
    fit = rs.fit_trait(*LIZARDS, "ordered", column="habitat", states=["rock", "ground", "tree"])
    assert fit.states == ("rock", "ground", "tree")
    assert (fit.rates[0, 2], fit.rates[2, 0], fit.parameter_count) == (0, 0, 4)


def test_independent_traits_multiply_their_likelihoods():
    pair = rs.fit_trait(*LIZARDS, "ARD", column=["climate", "birth"])
    apart = sum(rs.fit_trait(*LIZARDS, "ARD", column=name).log_likelihood for name in ("climate", "birth"))
    assert pair.independent.log_likelihood == pytest.approx(apart, abs=1e-5)
    statistic = 2 * (pair.log_likelihood - apart)
    assert pair.correlation.degrees_of_freedom == 4
    assert pair.correlation.p_value == pytest.approx(math.exp(-statistic / 2) * (1 + statistic / 2), rel=1e-4)


def test_only_fits_of_one_trait_from_one_root_are_nested():
    general = rs.fit_trait(TIPS, AWKWARD, "SYM")
    assert rs.likelihood_ratio(rs.fit_trait(TIPS, AWKWARD), general).degrees_of_freedom == 2
    with pytest.raises(rs.RatesymError, match="same root"):
        rs.likelihood_ratio(rs.fit_trait(TIPS, AWKWARD, root="y"), general)
    with pytest.raises(rs.RatesymError, match="not of the same"):
        rs.likelihood_ratio(rs.fit_trait(TIPS | {"a": "y"}, AWKWARD), general)


def test_the_dependent_fit_is_higher_than_fitpagels():
    """phytools 1.5.1 stops at -29.574263."""
    fit = rs.fit_trait(*LIZARDS, column="climate,birth")
    births = lizard_column(3)
    tips = {name: f"{climate}|{births[name]}" for name, climate in lizard_column(2).items()}
    assert by_recursion(fit.tree, tips, fit.states, fit.rates, [0.25] * 4) == pytest.approx(
        fit.log_likelihood
    )
    assert fit.log_likelihood > -29.31


def test_thousands_of_tips_do_not_underflow():
    count = 3000
    star = "(" + ",".join(f"t{k}:1" for k in range(count)) + ");"
    fit = rs.fit_trait({f"t{k}": "a" if k < 900 else "b" for k in range(count)}, star)
    assert fit.log_likelihood == pytest.approx(900 * math.log(0.3) + 2100 * math.log(0.7) - math.log(2))


@pytest.mark.parametrize(
    ("tips", "tree", "options", "message"),
    [
        (TIPS, "(a,b,c);", {}, "has no length"),
        (TIPS, "(a:0,b:0);", {}, "length of 0"),
        (TIPS, "((a:0,b:0):1,d:1);", {}, r"no ancestor can lead to all of a \(x\), b \(y\)\."),
        (TIPS, "(a:1,b:1);", {"model": rs.from_edges("x -> y: q"), "root": "y"}, "no state that the root"),
        (
            TIPS,
            "(a:1,b:1);",
            {"model": rs.from_edges("x -> y: q"), "root": "stationary"},
            "ends in one state",
        ),
        (TIPS, AWKWARD, {"model": rs.from_edges("x -> y: q")}, "has z, but the states"),
        (TIPS, AWKWARD, {"model": "ADR"}, "Did you mean ARD"),
        (TIPS, AWKWARD, {"root": "w"}, "The root: ER has no state w"),
        (TIPS, AWKWARD, {"root": [0.5, 0.2, 0.2]}, "sum to 0.9"),
        (TIPS, AWKWARD, {"root": "p,1-p,0"}, "must be numbers"),
        (TIPS, "(b:1,f:1);", {}, "no change to fit"),
        (TIPS, "(u:1,v:1);", {}, "No name in the table"),
    ],
)
def test_bad_input_is_explained(tips, tree, options, message):
    with pytest.raises(rs.RatesymError, match=message):
        rs.fit_trait(tips, tree, **options)


def test_the_command_gives_json(cli):
    status, out, _ = cli("trait", *LIZARDS, "-m", "sym", "--column", "habitat", "--root", "rock", "--json")
    facts = json.loads(out)
    expected = by_recursion(
        rs.read_tree(LIZARDS[1]), lizard_column(1), facts["states"], numpy.array(facts["rates"]), [0, 1, 0]
    )
    assert (status, facts["log_likelihood"]) == (0, pytest.approx(expected))
    assert facts["root"] == pytest.approx({"ground": 0, "rock": 1, "tree": 0})


@pytest.mark.parametrize(("root", "prior"), [(0, [1, 0, 0]), ([0.6, 0.4, 0], [0.6, 0.4, 0])])
def test_likelihood_takes_a_root_for_an_irreversible_model(root, prior):
    """The stem counts, and a sequence without data does not move the root."""
    tree = "(((a:1,b:2):0.5,c:1):0.8);"
    sequences = {"a": "0121", "b": "0011", "c": "????"}
    rates = numpy.array([[-0.5, 0.3, 0.2], [0, 0, 0], [0, 0, 0]])
    columns = [{name: letters[k] for name, letters in sequences.items()} for k in range(4)]
    expected = [math.log(by_enumeration(tree, column, "012", rates, prior).sum()) for column in columns]
    for model in (BARCODE.subs(a=0.3, b=0.2), rs.Model(rates, states="012")):
        assert rs.likelihood(sequences, tree, model, root=root).site_log_likelihoods == pytest.approx(
            expected
        )
    assert rs.likelihood_function(sequences, tree, BARCODE, root=root)(a=0.3, b=0.2) == pytest.approx(
        sum(expected)
    )


def test_a_scaled_model_is_fitted_from_a_given_root():
    tree = "((a:0.3,b:0.2):0.2,c:0.4);"
    data = rs.simulate_alignment("HKY85", tree, 300, seed=1, root="A", kappa=3, pi=[0.1, 0.2, 0.3, 0.4])
    fit = rs.likelihood(data, tree, "HKY85", root="A", frequencies="estimated")
    function = rs.likelihood_function(data, tree, "HKY85", root="A")

    def cost(point):
        return -function(
            kappa=math.exp(point[0]), pi=numpy.exp([0, *point[1:]]) / numpy.exp([0, *point[1:]]).sum()
        )

    assert fit.log_likelihood == pytest.approx(-minimize(cost, numpy.ones(4)).fun, abs=1e-4)


def test_simulation_draws_the_root_and_keeps_irreversible_rates():
    (letters, _) = rs.simulate_alignment(
        BARCODE.subs(a=0.3, b=0.1), "(a:2,b:0);", 20_000, seed=1, root={"0": 0.75, "2": 0.25}
    ).sequences
    edited = 0.75 * (1 - math.exp(-0.8))
    expected = [0.75 - edited, 0.75 * edited, 0.25 + 0.25 * edited]
    assert [letters.count(state) / 20_000 for state in "012"] == pytest.approx(expected, abs=0.012)


def test_a_simulated_table_can_be_fitted(cli, tmp_path):
    table = tmp_path / "dollo.csv"
    options = "--tree", LIZARDS[1], "--sites", 1, "--seed", 2, "--root", "present", "-o", table
    assert cli("simulate", "present -> absent: 0.02", *options)[0] == 0
    _, out, _ = cli(
        "trait", table, LIZARDS[1], "-m", "present -> absent: loss", "--root", "present", "--json"
    )
    facts = json.loads(out)
    assert abs(facts["parameters"]["loss"] - 0.02) < 3 * facts["standard_errors"]["loss"] < 0.05
