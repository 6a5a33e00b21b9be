"""Checks of indexed formulas. They read the rules as printed, and are told nothing of how those were found."""
