"""The claims of Wang, Wu and Yu, one result to a module."""
