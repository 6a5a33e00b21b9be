"""Aligning two sequences, and scoring many pairs at once."""
