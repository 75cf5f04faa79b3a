"""Laws of the random support: which coefficients are nonzero."""
