"""Telling sources apart without the full model: the starts, and the ways out of a false optimum."""
