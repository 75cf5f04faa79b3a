"""The syntax of terms, and their representation as expression graphs."""
