"""Telling the user what went wrong."""

import contextlib
import sys

from wrapclaude.text.printable import printable


class UserError(Exception):
    """Something that the user can put right. The message names the cause, and is shown with no traceback."""

    def __init__(self, message: str, status: int = 2) -> None:
        super().__init__(message)
        self.status = status


def say(message: str) -> None:
    """Print on stderr, which may be a terminal that has been closed."""
    with contextlib.suppress(OSError):
        print(f"wrapclaude: {printable(message)}", file=sys.stderr, flush=True)


def cause(error: BaseException) -> str:
    """An exception in a few words."""
    if isinstance(error, OSError) and error.strerror:
        return error.strerror
    return str(error) if isinstance(error, UserError | OSError) else f"{type(error).__name__}: {error}"
