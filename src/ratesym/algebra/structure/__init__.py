"""Finding the structure of a rate matrix, whatever the order of its states. Each test is exact."""
