"""Evaluation of a check's sides at one instance: in floats, in balls, or in exact numbers."""
