"""Pairwise alignment, and how surprising its score is."""
