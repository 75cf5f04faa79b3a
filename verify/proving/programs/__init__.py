"""Statements that are written as Python functions, and the formulas that mean the same."""
