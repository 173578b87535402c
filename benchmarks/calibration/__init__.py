"""How often is a verdict wrong?

    python -m benchmarks.calibration [--cases 2600] [--first 0] [--jobs 2]
                                     [--only KIND] [--search N] [--out FILE]

Each seed gives one problem: a loss, a dataset, a way to train, and claims whose truth is known. The
library is asked about them through its public API, and no truth is computed with it.

    kinds/     the generators of problems, and the share of each
    draw       the random choices that a generator makes
    problem    a problem, and the command that repeats it
    datasets   data that is built around supports chosen in advance
    points     labelled points with weights, scales and offsets, and their rows
    point_sets the shapes of such points: many classes, overlaps, degenerate supports
    solvers    the linear programs and Newton's method that find their limits
    supports   their max margin, and where its supports settle
    overlap    the rows that cannot be separated, and the minimiser of their loss
    settings   the true laws for such points
    tails      tails and losses, with their leading terms
    laws       the true asymptotic laws
    claims     a law and its mutants, as a user's claims
    targets    the true time at which the gap reaches a target
    trial      runs a problem, and compares each verdict with the truth
    runner     the command line and the processes, which `benchmarks.consistency` shares
    report     the table, and the problems that need a look
    search     lets hypothesis look for a wrong verdict
"""
