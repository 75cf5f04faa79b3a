"""Input data: validation, storage precision, and coefficients under a dictionary."""
