"""How rates vary across sites. Each distribution has a file here, and a line in `catalogue.py`."""
