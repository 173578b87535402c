"""The ways in which a series computation declines to answer."""


class Undecidable(Exception):
    """The question is beyond this arithmetic. The message says why."""


class Shallow(Undecidable):
    """The terms that were kept do not settle the question; more terms might."""


class NotReal(Undecidable):
    """The formula is not a real number for large arguments."""


class ChangesSign(Undecidable):
    """An oscillating quantity takes both signs for ever."""
