"""Writing a fit's ancestors, changes and site rates to the files that the options name."""

import argparse
from collections.abc import Callable, Iterator
from pathlib import Path

lazy import numpy
lazy from numpy.typing import NDArray

from ratesym.cli.options.ancestors import FILES
from ratesym.cli.output import Result, deliver, spreadsheet_text
from ratesym.core.errors import RatesymError, notify
from ratesym.plots.figures import save
lazy from ratesym.core.arrays import Vector
lazy from ratesym.phylo.ancestors.names import inner_nodes
lazy from ratesym.phylo.ancestors.results import Ancestors, Table
lazy from ratesym.phylo.likelihood.results import TreeFit
lazy from ratesym.plots.pies import plot_ancestors

_FASTA = {".fasta", ".fa", ".fas", ".fna", ".faa"}
_NEXUS = {".nex", ".nexus", ".nxs", ".tre", ".tree"}
_NEWICK = {".nwk", ".newick", ".treefile"}
_TABLES = {".csv", ".tsv", ".json"}
_NOT_WRITTEN = {".xlsx", ".xls", ".ods", ".gz", ".zip", ".png", ".svg", ".pdf", ".phy"}
_ROWS_AT_ONCE = 10_000
_PLACES = 6


def check_requests(arguments: argparse.Namespace) -> None:
    """Refuse before the work a name that promises another format than the file would get."""
    paths = _paths(arguments)
    if arguments.hidden_states and not (paths or (arguments.module == "trait" and arguments.plot)):
        raise RatesymError("--hidden-states needs one of --ancestors, --changes and --annotated-tree.")
    for key, path in paths.items():
        allowed = _TABLES
        advice = ".tsv, .csv or .json"
        if key == "annotated_tree":
            allowed = _NEWICK | _NEXUS
            advice = ".nex or .nwk"
        elif key == "ancestors" and arguments.module != "trait" and not arguments.hidden_states:
            allowed = _TABLES | _FASTA
            advice = ".tsv, .csv, .json or .fasta"
        if _suffix(path) in (_FASTA | _NEXUS | _NEWICK | _TABLES | _NOT_WRITTEN) - allowed:
            raise RatesymError(
                f"{FILES[key]} cannot write a {_suffix(path)} file. End its name with {advice}."
            )
        if not path:
            raise RatesymError(f"{FILES[key]} needs the name of a file, or - to print the result.")
        if path == "-" and arguments.json and arguments.output in (None, "-"):
            raise RatesymError(f"{FILES[key]} - would spoil the JSON on standard output. Name a file.")


def write_ancestors(fit: TreeFit, arguments: argparse.Namespace) -> None:
    if not (paths := _paths(arguments)):
        return
    ancestors = fit.ancestors(hidden=arguments.hidden_states)
    if "site_rates" in paths and len(fit.rate_categories) == 1:
        notify(f"{fit.name} has one rate for all sites. Add +G, +I or +R to let them differ.")
    has_new_names = ancestors.labels != ancestors.tree.labels
    if has_new_names and "annotated_tree" not in paths and paths.keys() & {"ancestors", "changes"}:
        notify("Inner nodes without names were numbered from the root. --annotated-tree FILE shows them.")
    for key, path in paths.items():
        deliver(_WRITERS[key](ancestors, _suffix(path)), [], path)
        if path == "-" and arguments.output in (None, "-"):
            deliver(iter("\n"), [], path)  # The report follows.


def draw_pies(fit: TreeFit, arguments: argparse.Namespace) -> None:
    """A tree that cannot be drawn does not cost the fit."""
    if arguments.plot:
        try:
            save(plot_ancestors(fit.ancestors(hidden=arguments.hidden_states)), arguments.plot)
        except RatesymError as error:
            notify(f"There is no figure. {error}")


def _paths(arguments: argparse.Namespace) -> dict[str, str]:
    return {key: path for key in FILES if (path := getattr(arguments, key, None)) is not None}


def _suffix(path: str) -> str:
    return Path(path).suffix.lower()


def _states(ancestors: Ancestors, suffix: str) -> Result:
    if suffix in _FASTA:
        return (f">{'_'.join(name.split())}\n{text}\n" for name, text in ancestors.likeliest.items())
    if suffix == ".json":
        tree = ancestors.tree
        nodes = (
            {
                "node": name,
                "parent": tree.labels[tree.parents[node]] if node else None,
                "likeliest": ancestors.likeliest[name],
                "probabilities": ancestors[name],
            }
            for node, name in zip(inner_nodes(tree), ancestors.nodes, strict=True)
        )
        return {"states": ancestors.states, "newick": tree.newick(), "nodes": nodes}
    if ancestors.trait is None:
        return _sequence_lines(ancestors, _separator(suffix))
    return _lines(ancestors.state_table(), _separator(suffix))


def _changes(ancestors: Ancestors, suffix: str) -> Result:
    if suffix != ".json":
        return _lines(ancestors.change_table(), _separator(suffix))
    tree = ancestors.tree
    branches = (
        {"node": name, "parent": tree.labels[parent], "changes": changes}
        for name, parent, changes in zip(ancestors.branches, tree.parents[1:], ancestors.changes, strict=True)
    )
    return {"states": ancestors.states, "newick": tree.newick(), "branches": branches}


def _site_rates(ancestors: Ancestors, suffix: str) -> Result:
    table = ancestors.rate_table()
    return dict(table) if suffix == ".json" else _lines(table, _separator(suffix))


def _annotated_tree(ancestors: Ancestors, suffix: str) -> Result:
    if suffix not in _NEWICK:
        return ancestors.nexus()
    notify(
        f"A {suffix} file gets bare Newick. FigTree reads the comments only in NEXUS, so give it a .nex file."
    )
    return ancestors.newick()


_WRITERS: dict[str, Callable[[Ancestors, str], Result]] = {
    "ancestors": _states,
    "changes": _changes,
    "site_rates": _site_rates,
    "annotated_tree": _annotated_tree,
}


def _separator(suffix: str) -> str:
    return "," if suffix == ".csv" else "\t"


def _cell(text: str, separator: str) -> str:
    text = spreadsheet_text(text)
    return '"' + text.replace('"', '""') + '"' if set(text) & {separator, '"', "\n", "\r"} else text


def _header(names: list[str], separator: str) -> str:
    return separator.join(_cell(name, separator) for name in names) + "\n"


def _lines(table: Table, separator: str) -> Iterator[str]:
    yield _header(list(table), separator)
    line = separator.join("%.8g" if column.dtype.kind == "f" else "%s" for column in table.values()) + "\n"
    for start in range(0, len(next(iter(table.values()))), _ROWS_AT_ONCE):
        columns = [column[start : start + _ROWS_AT_ONCE].tolist() for column in table.values()]
        for k, column in enumerate(columns):
            if isinstance(column[0], str):
                cells = {text: _cell(text, separator) for text in set(column)}
                columns[k] = map(cells.__getitem__, column)
        yield "".join(map(line.__mod__, zip(*columns, strict=True)))


def _sequence_lines(ancestors: Ancestors, separator: str) -> Iterator[str]:
    """`state_table`, which may have 10⁸ numbers. So it goes a node at a time, with digits made by NumPy."""
    yield _header(["node", "site", "state", *(f"p_{state}" for state in ancestors.states)], separator)
    states = numpy.array([_cell(state, separator).encode() for state in ancestors.states])
    count = len(ancestors[ancestors.nodes[0]])
    sites = numpy.array([f"{separator}{site}{separator}".encode() for site in range(1, count + 1)])
    for name in ancestors.nodes:
        probabilities = ancestors[name]
        rows = sites + states[probabilities.argmax(axis=1)] + _decimals(probabilities, separator)
        node = _cell(name, separator)
        yield node + b"\n".join(rows.tolist()).decode().replace("\n", f"\n{node}") + "\n"


def _decimals(probabilities: Vector, separator: str) -> NDArray[numpy.bytes_]:
    """Each row as bytes, with the separator before each number."""
    rest = numpy.rint(probabilities * 10**_PLACES).astype(numpy.uint32)
    text = numpy.empty((*rest.shape, _PLACES + 3), numpy.uint8)
    for place in range(_PLACES + 2, 2, -1):
        tens = rest // 10
        text[..., place] = rest - 10 * tens + ord("0")
        rest = tens
    text[..., 0] = ord(separator)
    text[..., 1] = rest + ord("0")
    text[..., 2] = ord(".")
    return text.reshape(len(text), -1).view(f"S{text[0].size}")[:, 0]
