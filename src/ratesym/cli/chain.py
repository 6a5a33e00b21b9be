"""The command `chain`."""

import argparse
import re
from typing import Any

import numpy

from ratesym.chains.exact import Chain
from ratesym.chains.floating import FloatChain
from ratesym.chains.reading import read_chain
from ratesym.cli.loading import settings
from ratesym.cli.output import Result, columns, labelled
from ratesym.core.errors import RatesymError
from ratesym.formulas.formula import Formula
from ratesym.formulas.printers import as_text
from ratesym.formulas.proof import Proof


def load_chain(path: str, texts: list[str], exact: bool) -> Chain | FloatChain:
    chain = read_chain(path, exact or bool(texts) or None)
    return chain.subs(**settings(texts)) if isinstance(chain, Chain) and texts else chain


def _plain(result: Any) -> Any:
    """Floats as they are, and exact results as arrays of expressions."""
    if isinstance(result, Formula):
        return numpy.array(result.explicit().tolist(), object).reshape(result.shape)
    return (
        numpy.array(result.tolist(), object)
        if hasattr(result, "free_symbols") and hasattr(result, "rows")
        else result
    )


def _for_json(values: Any) -> Any:
    """Numbers as numbers, and anything with a parameter as text."""
    array = numpy.asarray(values)
    if array.dtype != object:
        return array
    return numpy.frompyfunc(lambda x: str(x) if getattr(x, "free_symbols", None) else float(x), 1, 1)(array)


def _shown(value: Any) -> str:
    return f"{value:.12g}" if isinstance(value, float | int) else as_text(value)


def _table(rows: Any, labels: Any, values: Any) -> str:
    return labelled(rows, labels, [[_shown(entry) for entry in row] for row in values.tolist()])


def chain(arguments: argparse.Namespace) -> Result:
    given = chain = load_chain(arguments.file, arguments.settings, arguments.exact or arguments.closed_form)
    if isinstance(given, Chain) and not (arguments.exact or given.parameters):
        chain = given.numeric()
    states = chain.states
    classes = ["{" + ",".join(group) + "}" for group in chain.closed_classes]
    stationary = _plain(chain.stationary()).reshape(-1, len(states))
    limit = _plain(chain.limit())
    proof = given.reversibility()
    absorption = _plain(chain.absorption())
    mean_steps = _plain(chain.absorption_steps())
    transient = [states.index(state) for state in chain.transient_states]
    data: dict[str, Any] = {
        "states": states,
        "classes": chain.classes,
        "closed_classes": chain.closed_classes,
        "period": chain.period,
        "stationary": _for_json(stationary),
        "limit": None if limit is None else _for_json(limit),
        "absorption": dict(zip(states, _for_json(absorption), strict=True)),
        "absorption_steps": dict(zip(states, _for_json(mean_steps), strict=True)),
        "reversible": proof.holds,
        "conditions": proof.as_dict()["conditions"],
        "power": None,
        "notes": proof.as_dict("reversible")["notes"],
    }
    blocks = [
        _summary(chain, classes, proof),
        "Stationary distribution\n" + _table(classes if len(classes) > 1 else ["π"], states, stationary),
    ]
    if limit is None:
        data["notes"].append(f"Pⁿ has no limit, since the period is {chain.period}.")
        blocks.append(data["notes"][-1])
    elif len(classes) > 1:
        blocks.append("Limit of Pⁿ\n" + _table(states, states, limit))
    else:
        blocks.append("Every row of Pⁿ tends to π.")
    if transient:
        both = numpy.column_stack([absorption, mean_steps])[transient]
        blocks.append(
            "Chance of ending in each closed class\n"
            + _table(chain.transient_states, [*classes, "mean steps"], both)
        )
    blocks += _requested(chain, arguments, data)
    if arguments.closed_form and isinstance(given, Chain):
        formula = given.transition()
        data["closed_form"] = formula.as_dict()
        blocks.append(str(formula))
    if arguments.proof:
        blocks.append(str(proof))
    if arguments.plot:
        from ratesym.plots.diagram import plot_chain
        from ratesym.plots.figures import save

        save(plot_chain(chain), arguments.plot)
    return data if arguments.json else "\n\n".join(blocks)


def _summary(chain: Chain | FloatChain, closed: list[str], proof: Proof) -> str:
    rows = [
        ["Closed classes", " ".join(closed)],
        ["Transient states", ", ".join(chain.transient_states) or "none"],
    ]
    if proof.holds is None:
        answer = "only if " + ", ".join(map(as_text, proof.conditions))
    else:
        answer = "yes" if proof.holds else "no"
    return columns([*rows, ["Period", str(chain.period)], ["Reversible", answer]])


def _requested(chain: Chain | FloatChain, arguments: argparse.Namespace, data: dict[str, Any]) -> list[str]:
    """What the options ask for, as text. It is also added to `data`."""
    states = chain.states
    blocks = []
    if arguments.steps is not None:
        power = _plain(chain.power(arguments.steps))
        data["power"] = _for_json(power)
        blocks.append(f"After {arguments.steps} steps\n" + _table(states, states, power))
    if arguments.paths:
        if arguments.steps is None:
            raise RatesymError("--paths needs --steps.")
        paths = chain.paths(*arguments.paths, steps=arguments.steps)  # type: ignore[misc]
        data["paths"] = [{"states": path, "probability": _for_json(chance)} for path, chance in paths.items()]
        listing = columns([[" → ".join(path), _shown(chance)] for path, chance in paths.items()])
        blocks.append(f"{len(paths)} paths from {arguments.paths[0]} to {arguments.paths[1]}\n{listing}")
    if arguments.path:
        chance = chain.path_probability(re.sub("-?>|→", ",", arguments.path))
        data["path_probability"] = _for_json(chance)
        blocks.append(f"Probability of the path: {_shown(chance)}")
    if arguments.hit:
        times = _plain(chain.hitting_times(arguments.hit))
        data["hitting_times"] = dict(zip(states, _for_json(times), strict=True))
        if (times == numpy.inf).any():
            data["notes"].append("A hitting time is null where the target may never be reached.")
        blocks.append(f"Mean steps to reach {arguments.hit}\n" + _table([""], states, times[None]))
    if arguments.rates:
        data["rates"] = (
            (chain.numeric() if isinstance(chain, Chain) else chain).rate_matrix().rates().lambdify()()
        )
        blocks.append("Rates whose P(1) this is\n" + _table(states, states, data["rates"]))
    return blocks
