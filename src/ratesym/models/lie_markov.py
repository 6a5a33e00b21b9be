"""The Lie-Markov models of Woodhams, Fernández-Sánchez & Sumner 2015."""

import json
from importlib.resources import files

import sympy

from ratesym.data.alphabets import DNA
from ratesym.models.model import Model

_TABLE = json.loads(files("ratesym.models").joinpath("data", "lie_markov.json").read_text(encoding="utf-8"))
BASES: dict[str, list[str]] = _TABLE["models"]

# Which base of the purine-pyrimidine matrices each of A, C, G and T plays.
PAIRINGS = {"RY": (0, 1, 2, 3), "WS": (0, 1, 3, 2), "MK": (0, 2, 1, 3)}


def lie_markov(number: str, pairing: str, name: str) -> Model:
    """A + a2·A2 + b·B + …, with a parameter named after each further basis matrix."""
    weights = {
        matrix: sympy.Symbol(matrix.lower()) if matrix != "A" else sympy.S.One for matrix in BASES[number]
    }

    def rate(i: int, j: int) -> sympy.Expr:
        return sympy.Add(*(weight * _TABLE["basis"][matrix][i][j] for matrix, weight in weights.items()))

    order = PAIRINGS[pairing]
    return Model([["*" if i == j else rate(i, j) for j in order] for i in order], DNA, name)
