"""Matrices as other programs write them, and the lines around a table."""

import json

import numpy as np
import openpyxl
import pandas
import pytest
import scipy.sparse
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st
from oracles import CASES

import ratesym as rs
from ratesym.io.tables import parse_table

pytestmark = pytest.mark.filterwarnings("ignore::ratesym.RatesymNotice")
Q = sympy.Matrix([[-3, 2, 1], [1, -1, 0], [4, 1, -5]])
SAME = {
    "MATLAB": "% rates\nQ = [-3 2 1; % first\n     1 -1 0;\n     4 1 -5];",
    "MATLAB without semicolons": "Q = [\n-3 2 1\n1 -1 ...\n 0\n4 1 -5\n]",
    "MATLAB with spaces": "Q = [-2 - 1  2  1; 1  -1  0; 2 * 2  1  -5]",
    "MATLAB transposed": "Q = [-3 1 4; 2 -1 1; 1 0 -5]';",
    "MATLAB factor": "Q = 1e-1 * [-30, 20, 10; 10, -10, 0; 40, 10, -50];",
    "MATLAB divisor": "[-6 4 2; 2 -2 0; 8 2 -10] / 2",
    "MATLAB print-out": ">> Q\n\nQ =\n\n   1.0e+03 *\n\n   -0.0030    0.0020    0.0010\n"
    "    0.0010   -0.0010         0\n    0.0040    0.0010   -0.0050\n",
    "MATLAB blocks": "Q =\n\n  Columns 1 through 2\n\n -3 2\n 1 -1\n 4 1\n\n  Column 3\n\n 1\n 0\n -5\n",
    "Julia print-out": "3×3 Matrix{Float64}:\n -3.0   2.0   1.0\n  1.0  -1.0   0.0\n  4.0   1.0  -5.0",
    "Mathematica": "(* rates *)\nIn[1]:= Q = {{-3, 2, 1},\n {1, -1, 0}, {4, 1.*^0, -5}} // MatrixForm",
    "Mathematica factor": "Q = 1/2 {{-6, 4, 2}, {2, -2, 0}, {8, 2, -10}};",
    "Maxima": "Q : matrix([-3,2,1],[1,-1,0],[4,1,-5])$",
    "R rbind": "Q <- rbind(c(-3, 2, 1),  # first\n  c(1, -1, 0),\n  c(4, 1, -5))",
    "R cbind": "Q <- cbind(c(-3, 1, 4), c(2, -1, 1), c(1, 0, -5))",
    "R by row": "Q <- matrix(c(-3, 2, 1,\n 1, -1, 0,\n 4, 1, -5),\n nrow = 3, byrow = TRUE)",
    "R by column": "Q = matrix(c(-3, 1, 4, 2, -1, 1, 1, 0, -5), 3, 3)",
    "R transposed": "> Q <- t(matrix(c(-3, 2, 1, 1, -1, 0, 4, 1, -5), ncol=3))",
    "R dput": "structure(c(-3, 1, 4, 2, -1, 1, 1, 0, -5), dim = c(3L, 3L))",
    "R print-out": "     [,1] [,2] [,3]\n[1,]   -3    2    1\n[2,]    1   -1    0\n[3,]    4    1   -5",
    "NumPy": "import numpy as np\nQ = np.array([\n"
    "  [-3., 2., 1.],\n  [1, -1, 0],\n  [4, 1, -5],\n], dtype=float)",
    "NumPy print-out": str(np.array(Q, float)),
    "NumPy float32": repr(np.array(Q, np.float32)),
    "NumPy factor": "Q = 0.5 * np.array([[-6, 2, 8], [4, -2, 2], [2, 0, -10]]).T",
    "NumPy reshape": "np.array([-3, 2, 1, 1, -1, 0, 4, 1, -5]).reshape(3, 3)",
    "JSON": json.dumps([["*", "2", "1"], [1, "*", 0], [4, 1, "*"]], indent=1),
    "sympy": repr(Q),
    "sympy pretty": sympy.pretty(Q, use_unicode=True),
    "sympy LaTeX": sympy.latex(Q),
    "HyPhy": "M = {{*,2*t,t}\n {t,*,0}\n {4*t,t,*}};",
    "LaTeX": r"\[ Q = \frac{1}{2} \begin{pmatrix}"
    r" - & 4 & 2 \\ 2 & \cdot & 0 \\[2pt] 8 & 2 & -10 \end{pmatrix}. \]",
    "LaTeX equation": "\\begin{equation}\n\\mathbf{Q} =\n\\left(\n"
    "\\begin{array}{c|cc}\n* & \\frac42 & 1\\\\\\hline\n"
    "1 & * & 0 \\\\ % note\n4 & 1 & * \\\\\n\\end{array}\\right)\n\\label{eq:1}\n\\end{equation}",
    "LaTeX in prose": "The rates are\n$" + sympy.latex(Q) + "$, as in the text.",
    "Mathematica postfix": "{{-3, 1, 4}, {2, -1, 1}, {1, 0, -5}} // Transpose",
    "MATLAB continued": "Q = [-6 4 2; 2 -2 0; 8 2 -10] ...\n / 2;",
    "R positional": "Q <- matrix(c(-30, 20, 10, 10, -10, 0, 40, 10, -50)/10, 3, 3, TRUE)",
    "R factor": "matrix(0.5*c(-6, 4, 2, 2, -2, 0, 8, 2, -10), 3, byrow=T)",
    "sympy flat": "Matrix(3, 3, [-3, 2, 1, 1, -1, 0, 4, 1, -5])",
    "NumPy scalars": str([list(row) for row in np.array(Q, float)]),
    "transposed name": "Q' = [-3 1 4; 2 -1 1; 1 0 -5]",
    "percentages": "*,200%,100 %\n100%,*,0%\n400%,100%,*",
    "dated title": "Report of 2024-01-05 10:22, version 2\n-3,2,1\n1,-1,0\n4,1,-5\nPage 1 of 1",
}


def read(text, folder, reader=rs.read_model):
    (path := folder / "Q.txt").write_text(text, encoding="utf-8")
    return reader(path)


@pytest.mark.parametrize("name", SAME)
def test_every_notation_gives_the_same_matrix(name, tmp_path):
    assert read(SAME[name], tmp_path).rate_matrix == Q


@pytest.mark.parametrize(
    ("text", "rate"),
    [
        (r"\begin{bmatrix} \cdot & \kappa\pi_G \\ 1 & \cdot \end{bmatrix}", "kappa*pi_G"),
        (r"\begin{bmatrix} - & 2ab\,r_{1,2} \\ 1 & - \end{bmatrix}", "2*a*b*r_12"),
        (r"\begin{matrix} - & \frac{\mu S}{1-e^{-S}} \\ 1 & - \end{matrix}", "mu*S/(1-exp(-S))"),
        (r"\begin{matrix} - & a(1+b)\sqrt{c}\exp(-d) \\ 1 & - \end{matrix}", "a*(1+b)*sqrt(c)*exp(-d)"),
        (r"\begin{matrix} - & \pi_Ca^2 k_{\text{on}} \\ 1 & - \end{matrix}", "pi_C*a^2*k_on"),
        (r"Q = \mu \begin{pmatrix} - & 1 \times 10^{-3} \\ 1 & - \end{pmatrix}", "mu/1000"),
        (r"{{-2 \[Alpha] (1 + b), 2 \[Alpha] (1 + b)}, {1, -1}}", "2*alpha*(1+b)"),
        (r"{{*, Subscript[\[Pi], A] Exp[-x] Sqrt[2y]}, {1, *}}", "pi_A*exp(-x)*sqrt(2*y)"),
        (r"\begin{matrix} - & \phi\varphi a^{(2)} \\ 1 & - \end{matrix}", "phi*varphi*a_2"),
        ("{{-Exp[a], E^a}, {b, -b}}", "exp(a)"),
        ("Q = mu*[-k*pi(2) k*pi(2); 1 -1]", None),
        ("sp.Matrix([[-sp.Rational(1, 3)*p[0], sp.Rational(1, 3)*p[0]], [1, -1]])", "p_0/3"),
        ("[[*, c(1 + a)], [1, *]]", None),
    ],
)
def test_symbolic_entries(text, rate, tmp_path):
    if rate is None:
        with pytest.raises(rs.RatesymError, match="For a product"):
            read(text, tmp_path)
    else:
        assert read(text, tmp_path).rate_matrix[0, 1] == rs.Model([["*", rate], [1, "*"]]).rate_matrix[0, 1]


@pytest.mark.parametrize("name", ["HKY85", "GTR", "F84"])
@pytest.mark.parametrize("printer", [sympy.latex, str, sympy.mathematica_code, sympy.octave_code])
def test_what_sympy_prints_is_read_back(name, printer, tmp_path):
    rates = rs.model(name, scaled=False).rate_matrix
    assert (read(printer(rates), tmp_path).rate_matrix - rates).expand() == sympy.zeros(4)


@pytest.mark.parametrize(
    "text",
    [
        r"\bordermatrix{ & \text{wet} & \text{dry} \cr \text{dry} & 1 & - \cr \text{wet} & - & 2 }",
        "\\begin{table}\\caption{Rates}\n\\begin{tabular}{l|rr}\\toprule & wet & dry \\\\ \\midrule\n"
        "\\textbf{dry} & 1 & -- \\\\ wet & $-2$ & $2$ \\\\ \\bottomrule\\end{tabular}\n\\end{table}",
        'matrix(c(1, -2, -1, 2), 2, dimnames = list(c("dry", "wet"), c("wet", "dry")))',
        "rbind(dry = c(-1, 1),\n wet = c(2, -2))",
        ",Wet,DRY\ndry,1,-1\nwet,-2,2",
        "to\\from,dry,wet\ndry,*,2\nwet,1,*",
        "     from\nto dry wet\n  dry 0 2\n  wet 1 0",
        "| | **dry** | **wet** |\n|---|---|---|\n| **dry** | -1 | 1 |\n| **wet** | 2 | -2 |",
        'Q <- matrix(c(-1, 2, 1, -2), 2)\nrownames(Q) <- colnames(Q) <- c("dry", "wet")',
        "col_0  wet  dry\nrow_0\ndry 1 -1\nwet -2 2",
    ],
)
def test_labels_beat_position(text, tmp_path):
    model = read(text, tmp_path)
    assert (model.states, model.rate_matrix.tolist()) == (("dry", "wet"), [[-1, 1], [2, -2]])


PLAIN = "  x y\nx * k\ny 2 *\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Rates (x 10^-3)\n" + PLAIN, "Line 1.*factor"),
        ("Rates ×10⁻³ per year\n" + PLAIN, "Line 1.*factor"),
        (PLAIN + "All rates were multiplied by 1000.", "Line 4.*factor"),
        ("0.001\n" + PLAIN, "Line 1"),
        (PLAIN + "pi 0.3 0.7", "pi|Line 4"),
        (PLAIN + "Frequencies: x=0.3, y=0.7", "Frequencies"),
        ("k = 2\n" + PLAIN, "Line 1"),
        ("k = 2;\nQ = [-k k; 1 -1];", "Line 1"),
        ("Q = [-1 1; 1 -1];\npi = [0.3 0.7];", "Line 2"),
        ("Q = [-1 1; 1 -1];\nQ = Q * 3;", "Line 2"),
        ("Q = [-1 1; 1 -1] + R", "beside the matrix"),
        ("P = expm([-1 1; 1 -1])", "beside the matrix"),
        ("A = [[-1, 1], [1, -1]]\nB = [[-2, 2], [1, -1]]", "two tables"),
        (sympy.latex(Q) + sympy.latex(2 * Q), "two tables"),
        (",x,y\nx,*,1\ny,2,*\n\n,x,y\nx,*,5\ny,7,*", "two tables"),
        ("-3 2 1\n1 -1 0\n4 1 -5\n\n-3 2 1\n1 -1 0\n4 1 -5", "two tables"),
        ((CASES / "table-labels" / "two-tables.txt").read_text(), "two tables"),
        ((CASES / "table-labels" / "missing-column.csv").read_text(), "no column A"),
        (",sun,rain\ndry,-1,1\nwet,2,-2", "labelled dry, wet, but the columns sun, rain"),
        ("sun rain\ndry -1 1\nwet 2 -2", "labelled dry, wet, but the columns sun, rain"),
        ("{{-1, 1}, {2, -2}} // MatrixExp", "beside the matrix"),
        ("np.array([[-6, 6], [4, -4]]) // 2", "beside the matrix"),
        ("Q = a+b*[-a a; b -b];", "beside the matrix"),
        ("Q = [-a a; b -b]*2 - 1", "beside the matrix"),
        ("1000 Q = [-1 1; 2 -2]", "beside the matrix"),
        (r"Q/\mu = \begin{pmatrix} - & 1 \\ 2 & - \end{pmatrix}", "beside the matrix"),
        ("Q = mu *\n[[-1, 1], [2, -2]]", "Line 1"),
        ("Q = mu\n[[-1, 1], [2, -2]]", "Line 1"),
        ("1/3\n[-1 1; 2 -2]", "Line 1"),
        (sympy.latex(Q) + "\n/ 3", "Line 2"),
        (sympy.latex(Q) + "\n\\mu", "Line 2"),
        ("Q^T =\n0 1\n2 0", "Line 1"),
        ("Q (1e-3)\n-1 1\n2 -2", "factor"),
        ("Rates, in thousandths\n" + PLAIN, "factor"),
        ("x1000,x,y\nx,*,1\ny,2,*", "factor"),
        ("Q = [-1 1; 2 -2] % x 1e-3", "factor"),
        ("mu\t0.001\n\n\tx\ty\nx\t*\t1\ny\t2\t*", "Line 1"),
        (sympy.pretty(sympy.sympify("Matrix([[0, a**2], [b, 0]])"), use_unicode=True), "pprint"),
        (sympy.pretty(sympy.sympify("Matrix([[-a/2, a/2], [b, -b]])"), use_unicode=True), "pprint"),
        ("[[*, t + 1], [t, *]]", "Leave it out"),
    ],
    ids=lambda text: text[:16],
)
def test_nothing_that_matters_is_skipped(text, message, tmp_path):
    with pytest.raises(rs.RatesymError, match=message):
        read(text, tmp_path)


@pytest.mark.parametrize(
    ("path", "time", "row"),
    [
        ("latex-array/q.tex", 0.5, [0.411456043, 0.494399922, 0.094144035]),
        ("matlab-literal/q.txt", 0.5, [0.411456043, 0.494399922, 0.094144035]),
        ("matlab-literal/one_line.txt", 0.5, [0.411456043, 0.494399922, 0.094144035]),
        ("r-rbind-zero-diagonal/q.R", 2, [0.497653396, 0.231173463, 0.271173141]),
        ("r-rbind-zero-diagonal/printed.txt", 2, [0.497653396, 0.231173463, 0.271173141]),
    ],
)
def test_cases_with_numbers(path, time, row):
    assert rs.read_model(CASES / path).lambdify()(t=time)[0] == pytest.approx(row, abs=1e-9)


def test_cases_with_symbols():
    assert rs.read_model(CASES / "covarion-dashes" / "q.txt").reversibility().holds
    chance = rs.read_model(CASES / "hyphy-t-in-rates" / "q.bf").transition()["A", "C"].explicit()
    assert sympy.expand(chance - sympy.sympify("(1 - exp(-4*b*t))/4")) == 0
    assert rs.read_model(CASES / "table-labels" / "gap-state.csv").states == tuple("ACGT-")


def test_labels_of_chains(tmp_path):
    numbered = rs.read_chain(CASES / "table-labels" / "number-labels.csv")
    assert (numbered.states, list(4 * numbered.stationary().expr)) == (("-1", "0", "1"), [1, 2, 1])
    with pytest.raises(rs.RatesymError, match="columns to_wet, to_dry"):
        rs.read_chain(CASES / "table-labels" / "swapped-columns.csv")
    assert read("  0.5 1.5\n0.5 0.9 0.1\n1.5 0.2 0.8", tmp_path, rs.read_chain).states == ("0.5", "1.5")
    assert read(",X.1,X1\n-1,0.9,0.1\n1,0.2,0.8", tmp_path, rs.read_chain).states == ("-1", "1")
    for name in ("p.csv", "printed.txt"):
        with pytest.raises(rs.RatesymError, match="no column 1 and no row 4"):
            rs.read_chain(CASES / "crosstab-shifted-labels" / name)
    with pytest.raises(rs.RatesymError, match="no column new and no row gone"):
        rs.chain(pandas.DataFrame(np.eye(2), ["new", "paid"], ["gone", "paid"]))
    assert rs.chain(pandas.DataFrame([[0.1, 0.9], [0.6, 0.4]], [5, 7], ["7", "5"])).matrix[0, 0] == 0.9


@pytest.mark.parametrize("encoding", ["utf-16", "utf-8-sig", "cp1252"])
def test_encodings(encoding, tmp_path):
    (path := tmp_path / "file").write_bytes("\tété\thiver\r\nété\t–1\t1\r\nhiver\t2\t–2\r\n".encode(encoding))
    assert rs.read_model(path).states == ("été", "hiver")
    path.write_bytes(">Bär\r\nACGTACGTAACCGGTT\r\n>Löwe\r\nACGTACGTAACCGGTA\r\n".encode(encoding))
    assert rs.read_alignment(path).names == ("Bär", "Löwe")
    assert {hit.target for hit in rs.search(path, path)} == {"Bär", "Löwe"}


def test_a_workbook(tmp_path):
    book = openpyxl.Workbook()
    for row in (
        ["Our rates"],
        [],
        [None, None, "x", "y"],
        [None, "x", "=-D4", 0.1 + 0.2],
        [None, "y", 2, "*"],
    ):
        book.active.append(row)
    book.create_sheet("Notes").append(["Fitted by hand"])
    book.save(tmp_path / "Q.xlsx")
    assert np.array(rs.read_model(tmp_path / "Q.xlsx").rate_matrix, float) == pytest.approx(
        np.array([[-0.3, 0.3], [2, -2]])
    )
    book.copy_worksheet(book.active)
    book.save(tmp_path / "Q.xlsx")
    with pytest.raises(rs.RatesymError, match="two tables"):
        rs.read_model(tmp_path / "Q.xlsx")


def test_floats_that_miss_by_their_own_rounding(tmp_path):
    weights = np.array([[3, 1, 7], [2, 9, 2], [5, 5, 1]], np.float32)
    chances, expected = weights / weights.sum(axis=1, keepdims=True), np.array([22, 39, 22]) / 83
    text = "\n".join(",".join(map(str, row)) for row in chances)
    lazy = np.float32(0.999) * np.eye(3, dtype=np.float32) + np.float32(0.001) * chances
    for found in (
        rs.chain(chances).stationary()[0],
        read(text, tmp_path, rs.read_chain).stationary().lambdify()(),
        rs.Model(chances - np.eye(3, dtype=np.float32)).stationary().lambdify()(),
        rs.Model(lazy - np.eye(3, dtype=np.float32)).stationary().lambdify()(),
    ):
        assert found == pytest.approx(expected, abs=1e-6)
    noisy = np.array([[0.5, 0.5, -2e-16], [0.25, 0.5, 0.25], [0, 0.5, 0.5]])
    assert rs.chain(noisy).stationary()[0] == pytest.approx([0.25, 0.5, 0.25])
    assert rs.Chain(noisy.tolist()).matrix[0, 2] == rs.Model(noisy - np.eye(3)).rate_matrix[0, 2] == 0
    with pytest.raises(rs.RatesymError, match="0 or more"):
        rs.Model([["*", -1e-16], [1e-16, "*"]])


def test_sparse_arrays():
    chances = scipy.sparse.csr_array([[0.5, 0.5, 0], [0.25, 0.5, 0.25], [0, 0.5, 0.5]])
    assert rs.chain(chances).stationary()[0] == pytest.approx([0.25, 0.5, 0.25])
    assert list(4 * rs.Model(chances - scipy.sparse.eye(3)).stationary().expr) == [1, 2, 1]
    with pytest.raises(rs.RatesymError, match="limit"):
        rs.chain(scipy.sparse.eye(10**6))


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("triangular-scores/lower.txt", 0.134238),
        ("triangular-scores/lower.csv", 0.134238),
        ("score-matrix-freqs-line/own.matrix", 0.151471),
        ("table-labels/cr-line-ends.mat", 0.325757),
    ],
)
def test_cases_of_scores(path, expected):
    assert rs.score_matrix(CASES / path).lambda_ == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(
    "text",
    [
        "A C G T\nA 5 -4 -1 -4\nC 5 -4 -1\nG 5 -4\nT 5",
        "Scores\n,A,C,G,T\nA,5,-4,-1,-4\nC,,5,-4,-1\nG,,,5,-4\nT,,,,5",
        "A 5\nC -4 5\nG -1 -4 5\nT -4 -1 -4 5\n  A C G T",
        "5\n-4 5\n-1 -4 5\n-4 -1 -4 5",
        "G A T C\n5\n-1 5\n-4 -4 5\n-4 -4 -1 5",
    ],
)
def test_triangles_of_scores(text, tmp_path):
    expected = rs.score_matrix(CASES / "triangular-scores" / "lower.txt").scores
    assert (read(text, tmp_path, rs.score_matrix).scores == expected).all()


@pytest.mark.parametrize(
    "line", ["gap_open_penalty = 400", "O = 400, E = 30", "Gap costs: 11 1", "0.3 0.2 0.2 0.3"]
)
def test_lines_beside_scores(line, tmp_path):
    text = (CASES / "triangular-scores" / "lower.txt").read_text()
    with pytest.raises(rs.RatesymError, match="Line 6"):
        read(f"{text.rstrip()}\n{line}\n", tmp_path, rs.score_matrix)


@settings(max_examples=600)
@given(
    st.sampled_from(list(SAME.values())),
    st.integers(0, 200),
    st.integers(0, 6),
    st.sampled_from(["", *"[](){},;\n\\&'%^_", "c(", "\\frac", "[]"]),
)
def test_damaged_text_gives_a_square_table_or_a_clear_error(text, at, cut, inserted):
    at %= len(text)
    try:
        found = parse_table(text[:at] + inserted + text[at + cut :])
    except rs.RatesymError as error:
        assert str(error).endswith(".")
    else:
        assert {len(found.cells), *map(len, found.cells)} == {len(found.labels)}


@pytest.mark.parametrize(
    "text",
    [
        "     A    B    C\nA      0.30 2.00\nB 0.10      0.50\nC 0.25 1.00     ",
        "     A    B    C\nA   NA 0.30 2.00\nB 0.10   NA 0.50\nC 0.25 1.00   NA",
        "      to\nfrom   well  ill    x\n  well      0.30 2.00\n  ill  0.10      0.50\n  x    0.25 1.00",
        "    to\nfrom    1    2    3\n   1      0.30 2.00\n   2 0.10      0.50\n   3 0.25 1.00",
        "  A    B    C\nA <NA> 0.3  2\nB 0.1  <NA> 0.5\nC 0.25 1    <NA>",
        "  A    B   C\nA      0.3 2\nB 0.1      0.5\nC 0.25 1",
        "     A    B\nA      0.30\nB 0.10\nC 0.25 1.00\n     C\nA 2.00\nB 0.50\nC",
    ],
)
def test_the_diagonal_that_r_leaves_out_of_a_table(tmp_path, text):
    (tmp_path / "Q.txt").write_text(text)
    assert np.array(rs.read_model(tmp_path / "Q.txt").rate_matrix, float) == pytest.approx(
        np.array([[-2.3, 0.3, 2], [0.1, -0.6, 0.5], [0.25, 1, -1.25]])
    )


def test_only_the_spacing_says_that_the_diagonal_is_what_is_missing():
    assert parse_table("   A  B\nA     2\nB  1   ").cells == (("*", "2"), ("1", "*"))
    with pytest.raises(rs.RatesymError):
        parse_table("     A    B    C\nA 0.30 2.00\nB 0.10 0.50\nC 0.25 1.00")


@pytest.mark.parametrize("read", [rs.read_model, rs.read_chain, rs.score_matrix])
def test_formulas_without_saved_values_are_named(tmp_path, read):
    book = openpyxl.Workbook()
    for row in ([None, "x", "y"], ["x", 0.5, "=1/2"], ["y", "=C2", 0.5]):
        book.active.append(row)
    book.save(tmp_path / "Q.xlsx")
    with pytest.raises(rs.RatesymError, match=r"without the values of its formulas in C2.*B3.*and save it"):
        read(tmp_path / "Q.xlsx")
