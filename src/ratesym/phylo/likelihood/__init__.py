"""The likelihood of a tree, and fitting its parameters and branch lengths."""
