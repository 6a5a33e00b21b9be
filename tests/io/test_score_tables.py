import numpy as np
import pandas
import pytest
from Bio.Align import substitution_matrices
from hypothesis import given, settings
from hypothesis import strategies as st

import ratesym as rs

TABLE = np.array([[2.5, -1, -3, -4], [-1.5, 2, -5, -0.25], [-6, -7, 3, -8], [-9, -2, -1, 1]])
FRAME = pandas.DataFrame(TABLE, list("ACGT"), list("ACGT"))
SHUFFLED = FRAME.loc[list("TGAC"), list("TGAC")]


@pytest.mark.parametrize(
    "text",
    [
        FRAME.to_csv(),
        "\ufeffMy scores;;\r\n;;\r\n" + SHUFFLED.to_csv(sep=";", decimal=",", lineterminator="\r\n"),
        SHUFFLED.rename(columns=str.lower, index=str.lower).to_csv(quoting=1),
        SHUFFLED.to_csv(index=False),
        FRAME.to_csv(index=False, header=False),
        "# A comment with 3 words\n" + SHUFFLED.to_string(),
        "# T G A C\n" + SHUFFLED.to_csv(sep=" ", index=False, header=False),
    ],
)
def test_every_way_of_saving_gives_the_same_scores(text, tmp_path):
    (tmp_path / "m").write_bytes(text.encode())
    assert (rs.score_matrix(tmp_path / "m").scores == TABLE).all()


def test_objects():
    pairs = {(a, b): FRAME.loc[a, b] for a in "TGAC" for b in "ACGT"}
    for table in (TABLE, TABLE.tolist(), SHUFFLED, FRAME[list("TGAC")], pairs):
        assert (rs.score_matrix(table).scores == TABLE).all()
    assert rs.karlin_altschul(substitution_matrices.load("BLOSUM62"), 11, 1).source == "BLAST's table"


@pytest.mark.parametrize("name", substitution_matrices.load())
def test_every_table_that_biopython_ships(name):
    theirs, ours = substitution_matrices.load(name), rs.score_matrix(name)
    assert all(ours[a, b] == theirs[a, b] for a in theirs.alphabet for b in theirs.alphabet)


@pytest.mark.parametrize("text", ["base;share\ra;0,1\rc;0,2\rg;0,3\rt;0,4", "40% T\n10% A\n20% C\n30% G"])
def test_backgrounds(text, tmp_path):
    (tmp_path / "b").write_bytes(text.encode())
    assert rs.score_matrix("+1/-2", tmp_path / "b").background == pytest.approx([0.1, 0.2, 0.3, 0.4])


@settings(max_examples=200)
@given(
    st.integers(0, 90),
    st.integers(0, 9),
    st.sampled_from(["", "\n", "*", "#", "x", ",", "1e999", "Background: "]),
)
def test_a_damaged_table_gives_finite_scores_or_a_clear_error(tmp_path, at, cut, inserted):
    (tmp_path / "m").write_text(FRAME.to_csv()[:at] + inserted + FRAME.to_csv()[at + cut :])
    try:
        found = rs.score_matrix(tmp_path / "m")
    except rs.RatesymError as error:
        assert str(error).startswith(f"{tmp_path / 'm'}: ")
    else:
        assert np.isfinite(found.table).all()
