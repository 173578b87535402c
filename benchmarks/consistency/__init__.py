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
"""
