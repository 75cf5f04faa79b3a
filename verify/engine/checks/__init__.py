"""The kinds of check that a claim can declare."""
