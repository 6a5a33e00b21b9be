"""Errors, names, array types, random generators and progress."""
