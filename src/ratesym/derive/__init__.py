"""One file for each kind of formula."""
