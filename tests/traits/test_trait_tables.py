import warnings

import openpyxl
import pandas
import pytest

import ratesym as rs

TREE = "((Anolis_a:1,Anolis_b:1):2,(c:2,d:2):1,e:3);"
CLEAN = {"Anolis_a": "day", "Anolis_b": "day", "c": "night", "d": "day/night", "e": "?"}
ROWS = [["Anolis a", "day"], ["Anolis b", "day"], ["c", "night"], ["d", "day+night"], ["e", "NA"]]


def lines(pattern):
    return "".join(pattern.format(*row, k=k + 1) + "\n" for k, row in enumerate(ROWS))


def read(table, **options):
    """The states that each tip may have, and the notices."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        fit = rs.fit_trait(table, TREE, starts=1, **options)
    allowed = fit.patterns.allowed[fit.patterns.codes[:, 0]]
    tips = ["/".join(state for state, flag in zip(fit.states, row, strict=True) if flag) for row in allowed]
    return tips, " ".join(str(notice.message) for notice in caught)


EXPECTED = ["day", "day", "night", "day/night", "day/night"]


@pytest.mark.parametrize(
    "text",
    [
        "species,activity\n" + lines("{},{}"),
        lines("{},{}"),
        "other,day\n" + lines("{}, {} ,,"),
        "\ufeffsep=;\r\nspecies;activity\r\n" + lines("{};{}\r"),
        "Table S1\n\nspecies\tactivity\n" + lines("{}\t{}"),
        '"","species","activity"\n' + lines('"{k}","{}","{}"'),
        '"activity"\n' + lines('"{}" "{}"'),
        '"species" "activity"\n' + lines('"{k}" "{}" "{}"'),
        "# A remark, with a comma\nactivity,taxon\n" + lines("{1},{0}"),
        "| species | activity |\n|---|---|\n" + lines("| {} | {} |"),
        "species,activity\n" + lines("{},{}").replace("day+night", "Day\nd,night").replace("NA", ""),
        "species,activity\n" + lines("{},{}").replace("day+night", "{day night}"),
    ],
)
def test_tables_as_people_save_them(text, tmp_path):
    path = tmp_path / "traits.csv"
    path.write_bytes(text.encode())
    assert read(path)[0] == EXPECTED


def test_workbooks_and_pandas(tmp_path):
    book = openpyxl.Workbook()
    for row in [["species", "activity"], *ROWS]:
        book.active.append(row)
    book.save(tmp_path / "traits.xlsx")
    frame = pandas.DataFrame(ROWS, columns=["species", "activity"]).replace("NA", None)
    indexed = frame.set_index("species")
    sets = CLEAN | {"d": {"day", "night"}, "e": None}
    for table in (tmp_path / "traits.xlsx", frame, indexed, indexed.activity, indexed.convert_dtypes(), sets):
        assert read(table)[0] == EXPECTED


def test_numbers_and_categories():
    numbers = pandas.Series([2, 2, 10, None, 10], index=list(CLEAN))
    assert read(numbers)[0] == ["2", "2", "10", "2/10", "10"]
    sizes = pandas.Categorical(["small", "big", "big", None, "big"], ["small", "mid", "big"], ordered=True)
    assert read(pandas.Series(sizes, index=list(CLEAN)), model="ordered")[0][3] == "small/mid/big"
    assert read(dict(zip(CLEAN, ["+", "-", "-", "+/-", ""], strict=True)))[0] == ["+", "-", "-", "+/-", "+/-"]
    assert read(CLEAN | {"c": "none", "d": "NA"}, states="day,none,NA")[0][2:4] == ["none", "NA"]


def test_a_plus_may_end_a_state():
    tips, _ = read(dict(zip(CLEAN, ["Rh+", "Rh-", "Rh+/Rh-", "Rh+/?", "Rh+"], strict=True)))
    assert tips == ["Rh+", "Rh-", "Rh+/Rh-", "Rh+/Rh-", "Rh+"]


def test_nothing_is_dropped_in_silence():
    tips, notices = read({"Anolis_a": "day", "Anolis_bb": "day", "c": "night", "d": "Night", "e": "?"})
    assert tips == ["day", "day/night", "night", "night", "day/night"]
    for part in (
        "left out: Anolis_bb. Did you mean Anolis_b?",
        "unknown: Anolis_b.",
        "Night was read as",
        "'?'",
    ):
        assert part in notices


@pytest.mark.parametrize(
    ("text", "column", "message"),
    [
        ("", None, "Expected a row for each species"),
        ("species,x,y,z\nc,1,1,1\nd,0,0,0\n", None, "several traits: x, y, z"),
        ("species,diet\nc,1\nd,0\n", "deit", "Did you mean diet"),
        ("species,x,x\nc,1,1\nd,0,0\n", "x", "2 columns called x"),
        ("species,x\nc,1\nd,0,1\ne,0\n", None, "Line 3 has 3 cells"),
        ("species,x\nc,?\nd,\n", None, "No tip has a state"),
        ("species,mass\nc,1.52\nd,20.7\ne,3.1\n", None, "measurements"),
    ],
)
def test_bad_tables_are_explained(text, column, message, tmp_path):
    path = tmp_path / "traits.csv"
    path.write_text(text)
    with pytest.raises(rs.RatesymError, match=message):
        read(path, column=column)
