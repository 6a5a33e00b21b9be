"""The `Model` facade, the catalogue, and ways to build models."""
