"""Checks of indexed formulas. They read the rules as printed, and share no code with their derivation."""
