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

The parser and the tracer both build a graph of `Node`s, in which equal parts are one object.
Gradients are further graphs, made by the chain rule in reverse. An interpreter runs a graph on
NumPy arrays of floats, balls or mpmath numbers.

For steps in float64, llvmlite turns the graphs of the rule and the model into machine code, in a
few hundredths of a second. That code holds operations, sizes and places, and no text. One Numba
loop calls it by address, and weighs the margins by the loss in between. The loop takes about eight
seconds to compile on first use and is then cached, if a cache folder is writable.

The graph shows what float64 needs, so no rule declares it. If the formula:

- Adds to a value at each step, as to w: That sum is compensated.
- Can make a small gradient large again, as by `sign` or a division: What comes from the gradient
  has an exponent of its own, so it cannot underflow. Terms that cancel to within 64 roundings are
  taken to cancel exactly, and lighter ones then decide. The shadow keeps the rounding, so that this
  costs digits where it matters.
"""
