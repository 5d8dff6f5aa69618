"""The one error that users are meant to see."""


class InputError(Exception):
    """A log, a file or an argument that cannot be used. The message names it and the cause."""
