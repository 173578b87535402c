"""The errors that a user can cause."""


class InputError(ValueError):
    """Bad input. The message is one line that names the cause."""
