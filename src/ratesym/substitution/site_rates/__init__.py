"""How rates vary across sites. Each law has a file here, and a line in `catalogue.py`."""
