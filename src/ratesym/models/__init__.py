"""Continuous-time substitution models and their catalogue."""
