"""Derive, prove and evaluate models of sequence evolution from a symbolic rate matrix."""

import lazy_loader

# The public names are in __init__.pyi. Each loads on first use, so importing ratesym does not import sympy.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
