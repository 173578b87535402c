"""A loss as numbers on the whole line: f, f′, ℓ and the largest |ℓ″|."""
