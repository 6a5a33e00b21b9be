"""Discrete-time Markov chains, and Markov models of sequences."""
