"""Figures. These need matplotlib, from the `plot` extra."""
