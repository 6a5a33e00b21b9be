"""Markov processes in floating point: transition matrices, powers, stationary distributions and sampling."""
