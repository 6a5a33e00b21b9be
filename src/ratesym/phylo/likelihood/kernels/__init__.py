"""The inner loops of tree work. They are compiled as one text, and allocate nothing."""
