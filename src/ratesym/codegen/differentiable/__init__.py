"""Code that JAX, PyTorch and Stan can differentiate.

`writer` turns a recipe into one function in a neutral subset of Python, which calls those in `routines`. A
backend supplies a few primitives and translates the text. Nothing divides by a difference of eigenvalues
that may be 0, and no branch that is not taken can send a NaN back along a gradient.
"""
