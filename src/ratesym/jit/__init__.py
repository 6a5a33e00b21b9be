"""Compiling, its cache, and vector types. Only this package knows numba."""
