"""Score matrices: log-odds from a model, and PAM and BLOSUM from data."""
