"""Datasets, held exactly, and the readers of files and arrays."""
