"""The search for the best topology, and its bootstrap."""
