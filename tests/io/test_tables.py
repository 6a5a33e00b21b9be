import gzip
import sys

import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st
from oracles import CASES, ROOT

import ratesym as rs
from ratesym.io import layouts
from ratesym.io.tables import parse_table

ROWS = [
    ["-0.6", "0.1", "0.2", "0.3"],
    ["0.4", "-1.5", "0.5", "0.6"],
    ["0.7", "0.8", "-2.4", "0.9"],
    ["1.5", "0", "2", "-3.5"],
]
EXPECTED = sympy.Matrix([[sympy.Rational(cell) for cell in row] for row in ROWS])


def table(separator=",", corner="", header="ACGT", labels="ACGT", rows=ROWS):
    lines = [[*([corner] if corner is not None else []), *header]] if header else []
    lines += [[*([labels[i]] if labels else []), *row] for i, row in enumerate(rows)]
    return "\n".join(separator.join(line) for line in lines) + "\n"


def starred(mark):
    return [[mark if i == j else cell for j, cell in enumerate(row)] for i, row in enumerate(ROWS)]


VARIANTS = {
    "csv": table(),
    "tsv": table("\t"),
    "spaces": table("  "),
    "bom and crlf": "\ufeff" + table().replace("\n", "\r\n"),
    "old mac": table().replace("\n", "\r"),
    "decimal commas": table(";").replace(".", ","),
    "quoted decimal commas": table(rows=[[f'"{cell.replace(".", ",")}"' for cell in row] for row in ROWS]),
    "title and footer": "Rates, fitted in 2020\n\n" + table() + "\nSource: table 2\n",
    "title of four words": "Our fitted rate matrix\n" + table(" ", header=""),
    "spreadsheet margins": "Rates,,,,,,\n,,,,,,\n"
    + "".join(f",{line},\n" for line in table().splitlines())
    + ",,,,,,\n",
    "empty column": table(",,"),
    "empty rows": table().replace("\n", "\n\n"),
    "lower case": table().lower(),
    "corner": table(corner="from/to"),
    "r write.table": table(
        " ", corner=None, header=['"A"', '"C"', '"G"', '"T"'], labels=['"A"', '"C"', '"G"', '"T"']
    ),
    "knitr": "> Q\n" + "".join(f"## {line}\n" for line in table(" ").splitlines()),
    "header only": table(corner=None, labels=""),
    "row labels only": table(header=""),
    "no labels": table(header="", labels=""),
    "numbered rows": table(labels="0123"),
    "numpy": "array([" + ",\n       ".join(f"[{', '.join(row)}]" for row in ROWS) + "])",
    "numpy header": "# T G C A\n" + table(" ", header="", labels="", rows=[row[::-1] for row in ROWS[::-1]]),
    "markdown": "".join(
        f"|{line}|\n" + "|---|---|\n" * (k == 0) for k, line in enumerate(table(" | ").splitlines())
    ),
    "columns in another order": table(header="TGCA", rows=[row[::-1] for row in ROWS]),
    "rows in another order": table(labels="TGCA", rows=ROWS[::-1]),
    "stars": table(" ", rows=starred("*")),
    "stars without labels": table(" ", header="", labels="", rows=starred("*")),
    "blank diagonal": table(rows=starred("")),
    "dashes": table(rows=starred("-")),
    "typeset minus": table().replace("-", "−"),
}


@pytest.mark.parametrize("name", VARIANTS)
def test_every_way_of_saving_gives_the_same_model(name, tmp_path):
    (path := tmp_path / "Q.txt").write_bytes(VARIANTS[name].encode())
    model = rs.read_model(path)
    assert (model.states, model.rate_matrix) == (tuple("ACGT"), EXPECTED)


def test_gzip(tmp_path):
    (path := tmp_path / "Q").write_bytes(gzip.compress(table().encode()))
    assert rs.read_model(path).rate_matrix == EXPECTED


@pytest.mark.parametrize(
    ("text", "cells"),
    [
        ("*,a,b\na,*,c\nb,c,*", ["*", "a", "b"]),
        ("  x y z\nx -(a + b) a b\ny a * c\nz b c *", ["-(a+b)", "a", "b"]),
        ("    x    y\nx  *      2 * a\ny  b - 1  *", ["*", "2 * a"]),
        ("     [,1] [,2]\n[1,]   -1    1\n[2,]    2   -2", ["-1", "1"]),
        (",0,1\n0,0,1\n1,1,0", ["0", "1"]),
        ("0,1,0\n1,0,0\n0,0,1", ["0", "1", "0"]),
    ],
)
def test_first_row(text, cells):
    assert list(parse_table(text).cells[0]) == cells


def test_r_prints_wide_matrices_in_blocks():
    found = parse_table((CASES / "r-printout-wrapped" / "P.txt").read_text())
    assert found.labels == tuple("1234567")
    assert found.cells[6][4:] == ("8.027e-02", "2.007e-02", "1.839e-01")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no table"),
        ("hello", "square table"),
        (table(rows=ROWS[:3]), "no row T"),
        (table(header="", labels="", rows=ROWS[:3]), "not square"),
        (table(header="", labels="", rows=[*ROWS, ROWS[0]]), "not square"),
        (table() + "Total,1,2,3,4", "no column Total"),
        (table(rows=[row[:3] for row in ROWS]), "not square"),
        (table().replace(",0.5", ""), "Line 3 has 4 cells"),
        (table().replace("0.5", ""), "Row C, column G: there is no value"),
        (table().replace("0.5", "NA"), "Row C, column G: there is no value"),
        (table().replace("0.5", "0.5x"), "Row C, column G: Cannot read"),
        (table(header="ACGU"), "columns A, C, G, U"),
        (table(header="AAGT", labels="AAGT"), "appears twice"),
        ("*;1,000\n2,500;*", "thousands"),
        ("1\n2 3\n4 5 6\n7 8 9 1\n", "lower triangle|only 10 numbers"),
    ],
    ids=lambda text: text[:12],
)
def test_what_is_wrong_is_named(text, message, tmp_path):
    (path := tmp_path / "Q.csv").write_text(text)
    with pytest.raises(rs.RatesymError, match=rf"Q\.csv: .*({message})"):
        rs.read_model(path)


def test_unreadable_files(tmp_path):
    (binary := tmp_path / "Q.xlsx").write_bytes(b"PK\x03\x04\xff\xfe")
    for path, message in (
        (binary, "xlsx workbook"),
        (sys.executable, "larger|not plain text"),
        (tmp_path, "directory"),
        (tmp_path / "absent", "No such file"),
    ):
        with pytest.raises(rs.RatesymError, match=message):
            rs.read_model(path)


def test_paml_with_a_title_and_reflowed_numbers(tmp_path):
    numbers = (ROOT / "src/ratesym/models/data/WAG.dat").read_text().split()
    (path := tmp_path / "wag.dat").write_text("WAG, 2001\n" + " ".join(numbers) + "\nNotes: 3 4\n5 6\n")
    assert rs.read_model(path).rate_matrix == rs.model("WAG").rate_matrix


@settings(max_examples=400)
@given(st.lists(st.sampled_from([*',,,;\t  \n\n\n*"#[]ab', "1", "-1", "0,5"]), max_size=40).map("".join))
def test_any_text_gives_a_square_table_or_a_clear_error(text):
    try:
        found = parse_table(text)
    except rs.RatesymError as error:
        assert str(error).endswith(".")
    else:
        assert {len(found.cells), *map(len, found.cells)} == {len(found.labels)}


def test_a_latex_matrix_without_its_end_is_named(tmp_path):
    (tmp_path / "q.tex").write_text(r"\begin{pmatrix} - & a \\ b & - " * 30_000)
    with pytest.raises(rs.RatesymError, match=r"has no \\end\{pmatrix\}"):
        rs.read_model(tmp_path / "q.tex")


def test_lines_without_spaces_are_not_tried_as_headers(monkeypatch):
    """Trying each against all the lines below it would take cubic time."""
    monkeypatch.setattr(layouts, "_under_header", None)
    lines = ["0.5,0.5", "0.25,0.75"]
    assert layouts.with_diagonal_marked(lines) == lines
