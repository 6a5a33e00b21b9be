"""From a recipe, or from a formula as it is printed, to the short listing that a backend translates."""
