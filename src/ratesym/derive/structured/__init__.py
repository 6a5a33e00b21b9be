"""Results for a matrix with structure: the small parts are solved, and a rule joins them."""
