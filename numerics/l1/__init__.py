"""The ℓ1 objective on a sample, and its convex problem in one row of the inverse dictionary."""
