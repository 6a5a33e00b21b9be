"""Exact checks of formulas and proofs, from the properties that define them.

They share arithmetic with the derivations, and nothing else; `lint-imports` enforces that. What a derivation
hands to a checker is a hint, which is verified before it is used.
"""
