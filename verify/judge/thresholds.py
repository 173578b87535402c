"""Every number on which a verdict turns, with what it guards against.

None of them can give a verdict against the prediction: `evaluator` sees to that. They trade how
soon a claim is decided against how often a slow transient is taken for a trend. Those for trends
are the loosest round values that misread none of the curves in `tests/verify/test_trends.py`.

y is the log of measured over predicted, x the log of the law's variable, and the drift is x·dy/dx.
"""

from asymptotics.predict.small import Decay

# When a law applies

SMALL = {Decay.POWER: 0.25, Decay.EXPONENTIAL: 1e-3}
"""Below this a parameter is small. A power's effect shows in the drift, so it need only be in the
range where an expansion in it holds. An exponential holds y flat at a wrong value and then goes
all at once, so it must be well below the default tolerance."""
FALLING = 0.97
"""The factor by which a parameter must have fallen over the samples that carry a verdict, if the
prediction does not bear that verdict out. 1/log(u) falls this far, and a constant does not."""
LESSER_TERMS = 0.25
"""The share of a sum's leading part below which its other terms count as small."""
CARRYING = 3
"""The samples, at the end of a run, that carry a verdict: the fewest that show a curvature."""
SIGNED = 5
"""The points of a test over which a sign must not have changed: the last third of a run."""
FAST_LOSS = 3
"""With log L below −log t times this, a rule's laws are powers of t. Fixed steps give L ≈ 1/t."""

MOST_NORM_DIGITS, MOST_OSCILLATING_NORM = 10**4, 3e4
"""No horizon is advised at which ‖w‖ would pass these: such a run outlasts the default timeout."""

LATEST_FOR_A_MODEL = 1e100
"""The same for log t, where the work grows with log log t."""

EDGE = 1e-13
"""A predicted ratio is known to 15 digits, so one this near the tolerance is on neither side."""

# Which samples are used

ROUGH, SHARP = 2e-2, 5e-5
"""Relative errors. Trends are sought among the rough samples, which resolve an exponent of 0.05,
and then among the sharp ones, which resolve a drift of `STILL`."""
INFORMATIVE = 1e-3
"""A ratio that cannot be told from zero bears out a prediction that it vanishes only if its error
is below this, or below this share of an earlier value. It never decides anything else."""
LEAST_STEP = 0.4
"""In x, between the points of a test: just under the spacing of checkpoints."""
PARTS, WIDE_PARTS, NARROW_PARTS = 12, 6.5, 16
"""The points of a test lie about x over this apart. Five wide ones span the later half of a run."""
ROUNDING = 1e-13
"""The relative error of y itself, in float64."""
SLACK = 0.01
"""In y: how far a later and rougher sample may lie from a trend before it contradicts it."""

# A ratio that settles

SAFETY = 3
"""The error of a limit, in units of the drift. A correction c/x has one unit left to go."""
FADING = 0.6
"""The drift must fall at least like x to this power; log(x)/x does from x = 35 on."""
CALM, STRAIGHT = 0.03, 0.1
"""The most drift, and drift of the drift. The top of a hump is calm, but not straight."""
STILL = 1e-4
"""A drift too small to be seen to fade, and too small to matter at a tolerance of 1%."""
SEEN = 5
"""A law's leading term counts as seen if its share of the law is this many times the law's
error."""
AT_REST = 1e-6
"""The most that a model's ratio may change over the later half of the farthest run, if it is to
settle with no law behind it."""
LEAST_DECAY, LONGEST_REACH = 0.25, 0.05
"""The least k, and the largest size, of a correction exp(−kx) that is extrapolated away. A slower
one cannot be told from c/x, and a larger one has a square that matters."""

# A ratio that vanishes or grows

STRONG_DRIFT = 2
"""Twice what a missing logarithm gives. Below it, a fading correction can imitate a trend."""
STEADY = {False: 40, True: 8}
"""How many times its own drift an exponent must be, by whether the drift of y is strong."""
STEADY_WHEN_WIDE, WIDE_DRIFT = {False: 6, True: 3}, 0.85
"""The same over the wide window, and the least drift for that: nearly a whole logarithm."""
CONVERGING_DRIFT, CONVERGING, SPEEDING = 0.6, 6, 1.3
"""For an exponent that nears its limit geometrically: the least drift of y; how many times its own
drift the exponent must be; and the most that its rate of approach may rise, as in a crossover."""
SIMPLE_DENOMINATOR, NEAR_EXPONENT = 12, 10 * STILL
"""An exponent this near to a simple fraction, but not equal to it, adds a drift that may pass for
none. Only a law can tell the two apart."""
MOST_DETAIL = 130
"""In bits, or about 40 digits. A near-tie that is closer may outlast the farthest horizon."""
STEEP = 0.3
"""An exponent this large that is still growing need not become steady."""
STEEP_WITHOUT_THEORY = 2
"""The same for an exponent of log t under a rule of the user's. Σ t^(−1.02) converges, and for as
many steps as can be taken its exponent rises towards 1."""

# A ratio that keeps turning back

TURNS, TURN_SIZE = 6, 3
"""The fewest turns, which is three periods, and the least size of one in units of its error."""
RIPPLE = 1e-3
"""The widest band in y that counts as settled."""
LEAST_EXPONENT = 0.05
"""The smallest error in an exponent that is meant to be caught."""
SWINGING_TREND, FLAT_POWER, FLAT_DRIFT = 3 * LEAST_EXPONENT, 0.035, 0.6
"""A line through the swings is a trend above the first slope. It is flat below the second and the
third, which lie under that exponent and under a logarithm's drift of 1."""
PEAKS = 4
"""The spans over which a ratio that jumps must fall: a factor of 30 in t, at a million steps."""
SURE, LIKELY = 5, 3
"""Standard errors, to say that there is a trend and that there is none."""
ADVISED_WORK = 10
"""Advice asks for at most this many times the real steps that a run takes by itself: a few
minutes."""
