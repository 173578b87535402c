"""Normalized GD on iris, against a plain NumPy loop that checks nothing and estimates no error."""

import time
from decimal import Decimal
from fractions import Fraction

import numpy as np

from asymptotics.problem.loading import load_dataset
from asymptotics.problem.numeric_tail import NumericTail
from asymptotics.problem.tail import read_tail
from asymptotics.problem.training import Horizon, Training
from asymptotics.simulate.optimizers import find_optimizer

IRIS = load_dataset("iris", classes="setosa,versicolor").scaled(Fraction(1000, 9137))
TAIL = NumericTail(read_tail("u"))


def plain(steps):
    rows, w = IRIS.floats, np.zeros(IRIS.d)
    for t in range(steps):
        margins = rows @ w
        weights = np.exp(margins.min() - margins)
        w += weights @ rows / (weights.sum() * (t + 1) ** 0.5)
    return w


def ours(steps):
    simulation = find_optimizer("ngd").begin(TAIL, IRIS, Training("ngd", digits=6))
    *_, last = simulation.advance(Horizon(Decimal(steps)))
    return last.w.astype(float)


if __name__ == "__main__":
    ours(10)
    for method, steps in ((plain, 10**6), (ours, 10**6), (ours, 10**8)):
        wall, work = time.perf_counter(), time.process_time()
        w = method(steps)
        wall, work = time.perf_counter() - wall, time.process_time() - work
        print(f"{method.__name__:5} {steps:.0e} steps: {wall:.2f} s, {work:.2f} s of CPU, w = {w}")
