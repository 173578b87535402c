"""The errors that a user can cause."""


class InputError(ValueError):
    """Bad input. The message is one line that names the cause."""


class DivergenceError(InputError):
    """Training blew up, as it does when the step is too large."""


class SolverFailure(DivergenceError):
    """The simulator could not go on, which says nothing of whether training diverges. A run that
    has begun ends there, with what is known."""
