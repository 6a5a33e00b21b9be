"""The most parsimonious trees."""
