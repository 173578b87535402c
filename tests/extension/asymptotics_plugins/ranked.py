"""An objective from outside the packages: row n has the weight n, in files named ranked."""

from fractions import Fraction
from functools import cached_property

from asymptotics.problem.objectives import Objective


class Ranked(Objective):
    @classmethod
    def suits(cls, dataset):
        return dataset.name == "ranked"

    @cached_property
    def row_weights(self):
        return tuple(map(Fraction, range(1, self.dataset.n + 1)))


OBJECTIVE = Ranked
