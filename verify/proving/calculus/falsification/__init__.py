"""Numerical tests of lines, which share no evaluation code with `reasoning`."""
