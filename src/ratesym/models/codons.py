"""Codon models, on the sense codons of any of NCBI's genetic codes."""

import sympy
lazy from Bio.Data.CodonTable import unambiguous_dna_by_id as by_number
lazy from Bio.Data.CodonTable import unambiguous_dna_by_name as by_name

from ratesym.algebra.simplex import Simplex
from ratesym.core.errors import RatesymError, listed, suggestion
from ratesym.data.alphabets import BASE_PAIRS, DNA
from ratesym.models.model import Model
from ratesym.substitution.definition import Definition, with_diagonal


def genetic_code(code: int | str) -> dict[str, str]:
    """The amino acid of each sense codon, by NCBI's number or name for the code."""
    tables = {str(key).casefold(): table for key, table in (by_number | by_name).items()}
    if (table := tables.get(str(code).strip().casefold().replace("_", " "))) is None:
        raise RatesymError(
            f"There is no genetic code {code}.{suggestion(str(code), by_name)} NCBI's numbers are "
            f"{listed(by_number, 40)}."
        )
    return dict(sorted(table.forward_table.items()))


def codon_model(name: str, code: int | str = 1) -> Model:
    """One base changes at a time: times kappa if a transition, and times omega if the amino acid changes.

    GY94 weights a change by the frequency of the new codon, and MG94 by that of the new base.
    """
    meanings = genetic_code(code)
    kappa, omega = sympy.symbols("kappa omega")
    frequencies = {unit: sympy.Symbol(f"pi_{unit}") for unit in (meanings if name == "GY94" else DNA)}

    def rate(old: str, new: str) -> sympy.Expr:
        changes = [(a, b) for a, b in zip(old, new, strict=True) if a != b]
        if len(changes) != 1:
            return sympy.S.Zero
        is_transition = "".join(sorted(changes[0])) in (BASE_PAIRS["R"], BASE_PAIRS["Y"])
        weight = frequencies[new if name == "GY94" else changes[0][1]]
        return weight * kappa ** int(is_transition) * omega ** int(meanings[old] != meanings[new])

    rates = with_diagonal([[rate(old, new) for new in meanings] for old in meanings])
    return Model.defined_by(Definition(name, tuple(meanings), rates, Simplex(tuple(frequencies.values()))))
