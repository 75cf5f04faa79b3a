"""Random coefficients from a model, and Monte Carlo estimates from them."""
