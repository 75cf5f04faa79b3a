"""The exact zeros of noiseless data: finding them, and deciding whether they identify a dictionary."""
