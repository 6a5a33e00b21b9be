"""Uniformisation and powers with their derivatives, as the routines that generated programs call.

This text is run by Python, by numba and on flint's balls, and is translated to other languages. So it keeps
to what `codegen.translation` knows: flat arrays, ints and floats, and changes only to an argument `out`.
A routine comes after those that it calls.
"""
