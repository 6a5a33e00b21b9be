"""Fitting a model's parameters by maximum likelihood, for distances and trees alike."""
