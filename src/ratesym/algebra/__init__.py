"""Exact mathematics on matrices. Knows no biology."""
