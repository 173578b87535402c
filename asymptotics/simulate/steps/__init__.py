"""Methods whose every step is really taken. Importing this package does not import Numba."""
