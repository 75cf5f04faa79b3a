"""Whether a dictionary is a sharp local minimum of the objective on a sample."""
