"""Several tails, losses or optimizers on one dataset: which is faster, and by how much."""
