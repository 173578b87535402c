"""Steps that are really taken. Importing this package does not import Numba.

stepper              what the driver asks of each kind
interpreted, newton  in any number type, by NumPy
integrator           the flow, where collocation cannot follow it
compiled             in float64, by machine code:
  program, monitors    the rule's part, made from its graph
  loop, weights        the loop and the loss's part, which Numba compiles once
"""
