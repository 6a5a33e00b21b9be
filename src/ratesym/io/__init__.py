"""File formats to and from plain values."""
