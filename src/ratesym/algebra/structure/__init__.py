"""Finding the structure of a rate matrix, whatever the order of its states. Only an exact test accepts one."""
