"""The derivations of the claims, line by line. Each claim's own module states it and lists its checks."""
