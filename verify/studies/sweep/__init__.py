"""Claims tested on many random datasets, over a grid of parameters."""
