"""Lists of edges, as people type and save them."""

import numpy
import pandas
import pytest
import sympy

import ratesym as rs

ILLNESS = rs.Model([["*", "a", "0.5"], ["r", "*", "2*m"], [0, 0, "*"]], ["well", "ill", "dead"])
TRIPLES = [("well", "ill", "a"), ("well", "dead", 0.5), ("ill", "well", "r"), ("ill", "dead", "2*m")]


def rows(pattern, header=""):
    return header + "".join(pattern.format(*triple, k=k) + "\n" for k, triple in enumerate(TRIPLES, 1))


def saved(tmp_path, text, encoding="utf-8"):
    (path := tmp_path / "q.txt").write_text(text, encoding=encoding)
    return path


@pytest.mark.parametrize(
    "text",
    [
        rows("{} -> {}: {}"),
        rows("{}→{} = {};", "Illness model\nRates per year\n=====\n\n"),
        rows("- {} --> {} ({})  # a remark", "# From our paper\nfrom -> to: rate\n"),
        rows("{k}. {} => {} at rate {}", "Table 2: transitions\n"),
        rows("{} -> {}, {}\r"),
        rows("{} -> {}\t{}"),
        rows("{} -> {} [{}] // why", "% a remark\n"),
        rows("{} –> {} @ {}"),
        "well <-> ill: a, r; dead <- well: 0,5; ill -> dead 2×m",
        "states: well, ill, dead\nDeaths:\nill -> dead: 2*m\nwell -> dead 0.5\nThe rest:\nill ⇌ well: r, a",
        rows("{},{},{}", "from,to,rate\n"),
        rows("{},{},{}"),
        rows("{} {} {}"),
        rows('"{k}","{}","{}","{}"', '"","from","to","rate"\n'),
        rows("{k}  {}  {}  {}", "  from  to  rate\n"),
        rows("{2};{0};{1}", "Illness;;\nRate;Source;Target\n").replace("0.5", "0,5"),
        rows("| {} | {} | {} |", "| From | To | Rate (per year) |\n|---|---|---|\n"),
    ],
)
def test_ways_to_type_edges(text, tmp_path):
    for model in (rs.from_edges(text), rs.read_model(saved(tmp_path, text, "utf-16"))):
        assert model.states == ILLNESS.states
        assert model.rate_matrix == ILLNESS.rate_matrix


@pytest.mark.parametrize(
    "data",
    [
        TRIPLES,
        numpy.array(TRIPLES),
        rows("{} -> {}: {}").splitlines(),
        {(source, target): rate for source, target, rate in TRIPLES},
        {"well": {"ill": sympy.Symbol("a"), "dead": 0.5}, "ill": {"well": "r", "dead": "2*m"}},
        pandas.DataFrame(TRIPLES, columns=["from", "to", "rate"]),
    ],
)
def test_edges_as_data(data):
    assert rs.from_edges(data) == ILLNESS


def test_order_of_states():
    assert rs.from_edges("10 -> 2: a; 2 -> 1: b").states == ("1", "2", "10")
    assert rs.from_edges("T -> G: a; C -> A: a").states == tuple("ACGT")
    assert rs.from_edges("stage 1 -> stage 2: k").states == ("stage 1", "stage 2")
    assert rs.from_edges("a -> b: k", states="cba").states == tuple("cba")
    with pytest.warns(rs.RatesymNotice, match="only in case"):
        rs.from_edges("well -> ill: a; Ill -> dead: m")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a -> b: x\nb - c: y", "Line 2.*has no arrow"),
        ("a - b: x\nb -> c: y", "Line 1.*has no arrow"),
        ("a -> b: x\nb -> stage 2", "Line 2.*has no rate"),
        ("a -> b -> c: x", "more than one arrow"),
        ("a <-> b: x\nb -> a: y", r"Line 2: b -> a was already given \(line 1\)"),
        ("a -> b: x\na -> a: y", "Line 2: a -> a is no change"),
        ("a -> b: -1", "Line 1.*0 or more"),
        ("a -> b: 2 x", "Line 1: Cannot read"),
        ("a -> b: 1,000", "decimals or thousands"),
        ("a <-> b: 0,5", "one rate or two"),
        ("x = 3\na -> b: x", "Line 1"),
        ("a -> b: x\nx = 3", "Line 2"),
        ("Rates per 1000\na -> b: 3", "Multiply"),
        ("# times 10^-3\na -> b: 3", "Multiply"),
        ("states: well, ill\nwell -> il: a", "Did you mean ill"),
        ("from,to,rate\na,b,1\nb,a", "Line 3.*does not fit"),
        ("from,to,rate\na,b,0,5", "Line 2.*does not fit"),
        ("from,to,rate\n", "no edges"),
        pytest.param("".join(f"{k} -> {k + 1}: 1\n" for k in range(300)), "limit is 256", id="large"),
    ],
)
def test_faults_are_named(text, message, tmp_path):
    with pytest.raises(rs.RatesymError, match=f"q.txt: .*{message}"):
        rs.read_model(saved(tmp_path, text))


@pytest.mark.parametrize(
    "text",
    [
        "from→to,x,y\nx,*,a\ny,b,*",
        "Changes x -> y: fast\n,x,y\nx,*,a\ny,b,*",
        "# x -> y: a\n,x,y\nx,*,a\ny,b,*",
        "Q,x,y\nx,NA,a\ny,b,NA",
        "> Q <- rbind(c(-a, a), c(b, -b))",
    ],
)
def test_a_table_is_still_a_table(text, tmp_path):
    assert rs.read_model(saved(tmp_path, text)).rate_matrix == sympy.Matrix(sympy.S("[[-a, a], [b, -b]]"))


def test_chains(tmp_path):
    chain = rs.read_chain(saved(tmp_path, "dry -> wet: p\nwet -> dry: 25%\nwet -> wet: 3/4"))
    assert chain.matrix == sympy.Matrix(sympy.S("[[1 - p, p], [1/4, 3/4]]"))
    ring = rs.read_chain(saved(tmp_path, "".join(f"{k} -> {(k + 1) % 300}: 1/3\n" for k in range(300))))
    assert numpy.allclose(ring.matrix, (2 * numpy.eye(300) + numpy.roll(numpy.eye(300), 1, axis=1)) / 3)
    for exact in (True, False):
        with pytest.raises(rs.RatesymError, match="from a sum to 1"):
            rs.read_chain(saved(tmp_path, "a -> b: 1.5\nb -> a: 0.2"), exact)
        # A table with these sums would be transposed, but an edge has said which way it leads.
        with pytest.raises(rs.RatesymError, match="from a sum to 1"):
            rs.read_chain(saved(tmp_path, "a->a: 0.9; a->b: 0.5; b->a: 0.1; b->b: 0.5"), exact)
