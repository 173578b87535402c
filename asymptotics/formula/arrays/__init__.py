"""One language of arrays, for models, update rules and the vectors of claims.

graph          the nodes, their shapes, and the operations that make them
functions      the functions that a formula may name
names          what an entry of an array is called
grammar        what may be typed
parser         from text to a graph
tracing        from a Python function to a graph
losses         from a Python function of the margin to its formula
symbolic       to and from SymPy
derivative     gradients, and one formula on many points at once
analysis       degrees, kinks, and what a vanishing value can do
rounding       the same graph, with its rounding made to show
interpreter    a graph in float64, FLINT or mpmath
ranges, native the same with no underflow, and as machine code
"""
