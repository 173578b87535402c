"""Formulas: read from text, compiled, and evaluated with error bounds."""
