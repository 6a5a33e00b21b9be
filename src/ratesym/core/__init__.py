"""Errors, names, alphabets and the compiler: what every other package needs."""
