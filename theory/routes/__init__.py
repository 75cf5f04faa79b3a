"""The independent routes from a model and a matrix to a norm, and the choice among them."""
