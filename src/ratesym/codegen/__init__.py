"""From derived expressions to one stable program, and from that to numbers and source code."""
