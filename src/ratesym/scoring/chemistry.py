"""What scores have to do with the genetic code and with the properties of amino acids."""

from itertools import combinations

import numpy
lazy from Bio.Data.IUPACData import protein_letters_3to1

from ratesym.core.errors import RatesymError
from ratesym.data.alphabets import PROTEIN
from ratesym.models.codons import genetic_code
from ratesym.scoring.matrix import ScoreMatrix

# The sets of Taylor's Venn diagram (1986).
PROPERTY_CLASSES = {
    "aromatic": "FHWY",
    "aliphatic": "ILV",
    "hydrophobic": "ACFGHIKLMTVWY",
    "polar": "CDEHKNQRSTWY",
    "tiny": "ACGS",
    "small": "ACDGNPSTV",
    "positive": "HKR",
    "negative": "DE",
    "charged": "DEHKR",
}


def base_changes(first: str, second: str, code: int | str = 1) -> int:
    """Count the fewest base changes that turn a codon of one amino acid into a codon of another.

    Parameters
    ----------
    first, second : str
        Amino acids, by one letter or three.
    code : int or str
        The genetic code, by NCBI's number or name.

    Returns
    -------
    int
        From 0 to 3.

    Examples
    --------
    >>> import ratesym as rs
    >>> rs.base_changes("Ala", "Asp"), rs.base_changes("A", "R"), rs.base_changes("Asn", "Trp")
    (1, 2, 3)
    """
    meanings = genetic_code(code)
    codons = []
    for name in map(str, (first, second)):
        letter = protein_letters_3to1.get(name.title(), name.upper())
        codons.append([codon for codon, meaning in meanings.items() if meaning == letter])
        if not codons[-1]:
            raise RatesymError(f"{name} is not an amino acid of this genetic code.")
    return min(sum(map(str.__ne__, a, b, strict=False)) for a in codons[0] for b in codons[1])


def score_trends(matrix: ScoreMatrix, code: int | str = 1) -> dict[str, float]:
    """Correlate a protein matrix's scores with the genetic code and with chemical classes.

    Parameters
    ----------
    matrix : ScoreMatrix
        Scores for all twenty amino acids.
    code : int or str
        The genetic code, by NCBI's number or name.

    Returns
    -------
    dict of str to float
        Pearson correlations over the 190 pairs of different amino acids. "base changes" is that with
        `base_changes`, and each name in `PROPERTY_CLASSES` is that with both being in the class.

    Examples
    --------
    >>> import ratesym as rs
    >>> trends = rs.score_trends(rs.score_matrix("PAM250"))
    >>> trends["base changes"] < 0 < trends["aromatic"]
    True
    """
    if matrix.alphabet != PROTEIN:
        raise RatesymError("Trends need scores for all twenty amino acids.")
    pairs = list(combinations(PROTEIN, 2))
    features = {"base changes": [base_changes(a, b, code) for a, b in pairs]}
    features |= {
        name: [int(a in group and b in group) for a, b in pairs] for name, group in PROPERTY_CLASSES.items()
    }
    scores = [matrix[a, b] + matrix[b, a] for a, b in pairs]
    if min(scores) == max(scores):
        raise RatesymError("All mismatches have the same score, so it follows nothing.")
    return {name: float(numpy.corrcoef(scores, feature)[0, 1]) for name, feature in features.items()}
