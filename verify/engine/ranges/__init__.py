"""The ranges that the variables of a check run over."""
