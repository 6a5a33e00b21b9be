"""What a substitution model is: its definition, its validation and its exact analysis."""
