"""Formulas: read from text, compiled, and evaluated with error bounds.

Every value of f and f′ carries an error bound. Where the formula as written cancels or overflows,
as `1-tanh(u)` does, it is rewritten with its largest exponential or power factored out. If that is
not enough, or would take more than 2,000 nodes, the precision rises by up to 16,384 bits, after
which the value is nan. In float64, an entry whose bound exceeds 48 roundings of |f| + 1 is redone
in ball arithmetic.

Junctions and breakpoints come from a search on a grid, with eight points an octave for |u| up to
4096 and fewer beyond, refined at sign changes and dips. It misses a formula that turns twice
between neighbouring points.
"""
