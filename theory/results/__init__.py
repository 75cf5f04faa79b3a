"""The public functions: the papers' quantities and theorems, applied to a model and a dictionary."""
