"""Distances, parsimony, likelihood, tree search and simulation."""
