"""New formulas from old: substitution, arithmetic, series and limits."""
