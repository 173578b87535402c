"""Arithmetics, roots, integrals and time limits. Knows nothing of losses or data."""
