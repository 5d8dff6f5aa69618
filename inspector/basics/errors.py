"""The one error that users are meant to see, and the sentence for any other."""

from pathlib import Path
from traceback import walk_tb

_PACKAGE = Path(__file__).parents[1]


class InputError(Exception):
    """A log, a file or an argument that cannot be used. The message names it and the cause."""


def sentence_for(error: Exception) -> str:
    """An unforeseen error's own message is left out, since it may quote a prompt."""
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    if isinstance(error, MemoryError):
        return "there is not enough memory for this log"
    frames = [(Path(frame.f_code.co_filename), line) for frame, line in walk_tb(error.__traceback__)]
    places = [f" at {file.relative_to(_PACKAGE)}:{line}" for file, line in frames if file.is_relative_to(_PACKAGE)]
    return f"this is a fault in prompt-diff: {type(error).__name__}{''.join(places[-1:])}"
