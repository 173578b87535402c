"""Several tails, losses or optimizers on one dataset: which is faster, and by how much.

A normalized method is done by step 1e9, long before a fixed step becomes asymptotic, so runs are
not divided by one another. Each is tested up to its own horizon against reference rates: functions
of t such as 1/(g f′(g)), powers of g and powers of t. The tests are the O and Ω tests that judge
any claim. Constants in the table are measured limits, with an uncertain last digit.

- `order`: One is O of a reference rate and the other is not; or one is o of it and the other Ω.
- `constant`: Both are Θ of one rate, and their ratio is beyond the tolerance, error included.
- `tie`: The ratio is within the tolerance, error included; or both are zero at every checkpoint.
- `same-order`: Both are Θ of one rate, and the constants are too rough or do not exist.
- `undecided`: No rate decides, or two disagree. The rank is shown as a range.

Unless you set a horizon, a run that skips ahead is extended while that may decide its order, for up
to 15 s more than twice its own processor time.
"""
