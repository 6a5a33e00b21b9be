"""Distances between all pairs of an alignment."""
