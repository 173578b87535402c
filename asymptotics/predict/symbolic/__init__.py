"""The parts of a derivation: from a tail to its class, its assumptions and its rates.

`verify derive` has no table of tails, and never calls SymPy's `limit`.

1. Series. A monomial is u^a·log(u)^b·log(log(u))^c··· times the exponential of a finite sum of
   large terms. A series is a few such terms and an O-term, which every operation carries along. The
   formula's tree is evaluated in this arithmetic. If too much cancels, the work restarts with more
   terms.
2. Time. t = ∫ exp(f) dg is integrated term by term, which gives s = f(g) − log f′(g) + ….
3. Inversion. Taking logarithms of both sides, and putting g = exp(v), bring this to a power plus
   smaller terms. A fixed-point iteration, whose O-term is true at each pass, solves it.
4. Oscillations. The sine of an unbounded phase is a coefficient that depends on an angle. It has a
   sign only if interval arithmetic shows that sign at every angle. Phases that are rational
   combinations of one another share their angles. A coefficient is said to oscillate only if two
   angles give it different values, so `sin(u)**2+cos(u)**2` is 1 and `u+sin(u+1/u)-sin(u)` has f′ →
   1.
5. Parameters. The work runs at a sample value and records each sign it uses. The roots of those
   expressions cut the range into cells; each cell is sampled in turn, and neighbours with the same
   answer are joined. `u**nu` splits at 1/4 (Theorem 11's range), 1 and 2. With no `--assume`, the
   cases cover all real values.
6. Check. Pick a huge g, up to exp(1e300), compute s from f itself in ball arithmetic, and compare.
   A leading term must be within 1%, alone or with the terms after it. For `--terms`, s comes from
   quadrature, and what the working series leaves out must be under a tenth of the last term shown.
   With parameters, the check is at the sample values. A rate that fails is `null`, with a note, and
   the others are kept.

Its limits:

- It works with at most 48 terms. An exponent with infinitely many unbounded terms, a slope that
  touches zero for ever, and `Abs` of a sine are undecided.
- With a free parameter g's exponent has at most three terms; otherwise only log g is given.
- Assumption 2 is tried on an oscillating tail up to the fourth derivative only.
- Equality of irrational constants is decided to about 1,200 digits, and ℓ′ < 0 on a grid, at sample
  values of the parameters.

`asymptotics.series` has the arithmetic, and `terms` the series of w, the gap and the angle.
"""
