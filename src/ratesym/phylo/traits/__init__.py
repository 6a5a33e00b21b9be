"""One discrete character, or two, on a tree whose branch lengths are kept."""
