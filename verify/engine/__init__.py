"""Stating a claim and judging it."""
