"""Dictionaries and their Gram matrices."""
