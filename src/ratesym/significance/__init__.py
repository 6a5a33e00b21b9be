"""λ, K, E-values, shuffle tests and database search."""
