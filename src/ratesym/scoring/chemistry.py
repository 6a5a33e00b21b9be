"""What scores have to do with the genetic code and with the properties of amino acids."""

from itertools import combinations

import numpy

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
    """The fewest base changes from a codon of one amino acid to one of another, by one or three letters.

    >>> base_changes("Ala", "Asp"), base_changes("A", "R"), base_changes("Asn", "Trp")
    (1, 2, 3)
    """
    from Bio.Data.IUPACData import protein_letters_3to1

    meanings, codons = genetic_code(code), []
    for name in map(str, (first, second)):
        letter = protein_letters_3to1.get(name.title(), name.upper())
        codons.append([codon for codon, meaning in meanings.items() if meaning == letter])
        if not codons[-1]:
            raise RatesymError(f"{name} is not an amino acid of this genetic code.")
    return min(sum(map(str.__ne__, a, b)) for a in codons[0] for b in codons[1])


def score_trends(matrix: ScoreMatrix, code: int | str = 1) -> dict[str, float]:
    """Correlations of the 190 pairs' scores with the base changes needed and with sharing each class."""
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
