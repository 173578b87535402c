"""The mathematics behind `verify`. Internal: the public API is the `verify` package."""
