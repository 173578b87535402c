"""Asymptotic series in powers, logarithms and exponentials, and their inversion."""
