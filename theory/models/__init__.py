"""Models of the coefficients: laws of the amplitudes, and their products with laws of the support."""
