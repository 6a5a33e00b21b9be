"""Choosing the matrix by what the sequences are, and refusing to compare protein with DNA."""

from ratesym.alignment.scheme import Scheme
from ratesym.core.errors import RatesymError, listed, notify
from ratesym.data.alphabets import DNA, PROTEIN, looks_like_dna
from ratesym.scoring.matrix import ScoreMatrix
from ratesym.scoring.reading import ScoresLike, score_matrix

# One peptide of 9 residues in a hundred is spelt like DNA, and about one of 15 in a thousand.
_SHORTEST_LIKELY_DNA = 15
_SHORTEST_SURE_DNA = 30


def matrix_for(scores: ScoresLike | None, sides: dict[str, str]) -> ScoreMatrix:
    """The matrix that was named, or else BLAST's default. `sides` has the text of each side, by its name."""
    sides = {side: text for side, text in sides.items() if any(map(str.isalpha, text))}
    dna = [side for side, text in sides.items() if looks_like_dna(text)]
    protein = [side for side in sides if side not in dna]
    if scores is None:
        matrix = score_matrix("+2/-3" if dna and not protein else "BLOSUM62")
    else:
        matrix = score_matrix(scores)
    if matrix.alphabet == DNA:
        _refuse_protein(matrix, {side: sides[side] for side in protein})
    elif matrix.alphabet == PROTEIN and dna and protein:
        _refuse_mixture(dna[0], sides[dna[0]], protein[0], is_named=scores is not None)
    elif matrix.alphabet == PROTEIN and dna and min(map(len, sides.values())) >= _SHORTEST_SURE_DNA:
        notify(f"The sequences look like DNA, and {matrix.name} is for proteins.")
    return matrix


def _refuse_protein(matrix: ScoreMatrix, sides: dict[str, str]) -> None:
    """A primer that is mostly ambiguity codes passes, since the matrix can score all of it."""
    scheme = Scheme(matrix, 0.0, 0.0)
    for side, text in sides.items():
        if any(map(str.isalpha, scheme.strays(scheme.cleaned(text)))):
            raise RatesymError(
                f"The {side} looks like protein, and {matrix.name} is for DNA. "
                "Compare DNA with DNA, or protein with protein under a matrix such as BLOSUM62."
            )


def _refuse_mixture(dna: str, text: str, protein: str, is_named: bool) -> None:
    # Short peptides can be spelt like DNA, and so can proteins of few letters, such as silk's (GAGAGS)n.
    shortest = _SHORTEST_SURE_DNA if is_named else _SHORTEST_LIKELY_DNA
    if len(text) < shortest or not set("ACG") <= set(text.upper()):
        if not is_named:
            notify(f"The {dna} could be DNA. It is read as protein, like the {protein}.")
        return
    advice = "" if is_named else " If both are of one kind, name its matrix: BLOSUM62 or +2/-3."
    raise RatesymError(
        f"The {dna} looks like DNA, and the {protein} like protein. Translate the DNA first.{advice}"
    )


def report_dna_queries(matrix: ScoreMatrix, queries: list[tuple[str, str]]) -> None:
    """Name any DNA in a file of proteins. Protein among DNA shows by its stray letters."""
    if matrix.alphabet == PROTEIN:
        names = [name for name, text in queries if len(text) >= _SHORTEST_SURE_DNA and looks_like_dna(text)]
        if 0 < len(names) < len(queries):
            notify(f"These queries look like DNA, and are searched as protein: {listed(names)}.")
