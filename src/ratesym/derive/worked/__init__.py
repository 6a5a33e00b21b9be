"""Worked derivations: the steps that lead to each kind of formula."""
