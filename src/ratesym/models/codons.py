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


def codon_model(name: str, code: int | str = 1, from_bases: str | None = None) -> Model:
    """One base changes at a time: times kappa if a transition, and times omega if the amino acid changes.

    GY94 weights a change by the frequency of the new codon, and MG94 by that of the new base. With F1X4 a
    codon's frequency is the product of its bases', and with F3X4 each position has frequencies of its own.
    """
    meanings = genetic_code(code)
    kappa, omega = sympy.symbols("kappa omega")
    marks = ("1", "2", "3") if from_bases == "F3X4" else ("",) * 3
    by_position = [{base: sympy.Symbol(f"pi_{base}{mark}") for base in DNA} for mark in marks]
    if name == "GY94" and not from_bases:
        by_codon = {codon: sympy.Symbol(f"pi_{codon}") for codon in meanings}
        simplex = Simplex(tuple(by_codon.values()))
    else:
        by_codon = {codon: sympy.Mul(*map(dict.get, by_position, codon, strict=True)) for codon in meanings}
        symbols = dict.fromkeys(symbol for position in by_position for symbol in position.values())
        simplex = Simplex(tuple(symbols), sympy.Integer(len(set(marks))))

    def rate(old: str, new: str) -> sympy.Expr:
        changed = [position for position in range(3) if old[position] != new[position]]
        if len(changed) != 1:
            return sympy.S.Zero
        [position] = changed
        is_transition = "".join(sorted(old[position] + new[position])) in (BASE_PAIRS["R"], BASE_PAIRS["Y"])
        weight = by_codon[new] if name == "GY94" else by_position[position][new[position]]
        return weight * kappa ** int(is_transition) * omega ** int(meanings[old] != meanings[new])

    rates = with_diagonal([[rate(old, new) for new in meanings] for old in meanings])
    full_name = f"{name}+{from_bases}" if from_bases else name
    return Model.defined_by(Definition(full_name, tuple(meanings), rates, simplex))
