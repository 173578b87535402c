"""Do the findings agree with one another? No true answer need be known.

    python -m benchmarks.consistency [--cases 1000] [--first 0] [--jobs 2]
                                     [--only KIND] [--out FILE]

Each seed gives a problem, a group of related claims, and variants that have the same truth: with
`--prove`, at another horizon, or with the rule written in Python. Only the public API is used.

    kinds       the three kinds of problem, and their seeds
    options     the values of each option, and the problem that a choice of them makes
    covering    choices in which every pair of values occurs
    refusals    which values the library refuses together
    cases       a problem with its claims and its variants
    quantities  what the claims are about
    groups      the groups of related claims
    statements  what a claim means
    spelling    how it is written
    findings    what a run asserts
    logic       which findings cannot all hold
    onsets      the same for the times from which bounds hold
    trial       runs a case, and looks for contradictions
    report      the table, and the failures

The command exits 1 if some findings cannot all hold, a verdict is known to be wrong, or the library
crashes. It prints those findings, with a command for each run. Runs have a `--timeout` of 1 or 3
seconds, so a failure may not repeat under another load.

The kinds have these seeds in each 1,000.

- `pairs`, 0 to 399: a row of a design in which every pair of values of the options occurs. The
  library is asked which values it refuses together, and the rows avoid those.
- `known`, 400 to 699: one of the calibration's. Its truths count as findings.
- `plain`, 700 to 999: the defaults but for one to three options, so that laws and proofs mostly
  apply.

Each finding leaves a quantity a set of possible lower and upper limits, in the order of the rates
c·t^a·log(t)^b·log(log(t))^d. A contradiction is an empty intersection. Verdicts, proofs, fitted
constants, the leading law and `--target-gap` all count, and a bound may not fail after its stated
onset.

- `~` may have either verdict between 0.5 and 1.5 times the tolerance.
- Quantities are taken one at a time. A claim that is not of this form, such as a law in g, is
  compared only with the same claim in the other run.
- A new option needs values in `benchmarks/consistency/options.py`, or a reason there to leave it
  out. A test fails until it has one.
"""
