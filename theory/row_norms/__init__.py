"""The norm E|w · α| of one row, and the optimisers that find its dual."""
