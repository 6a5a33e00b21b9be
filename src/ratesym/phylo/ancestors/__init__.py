"""Inside a fitted tree: the states at its nodes, the changes on its branches and the rates of its sites."""
