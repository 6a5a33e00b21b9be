"""Work on aligned sequences: distances and simulation."""
