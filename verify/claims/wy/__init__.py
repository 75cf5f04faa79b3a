"""The claims of Wu and Yu, one result to a module."""
