"""Keeping a session's process small, since it runs all day beside each claude."""

import sys
from contextlib import suppress
lazy import ctypes

_M_ARENA_MAX = -8


def do_without_openssl() -> None:
    """It would take 5 MB, only because http.server and hmac import it. Both can do without, and so can hashlib."""
    for name in ("ssl", "_hashlib"):
        sys.modules.setdefault(name, None)  # type: ignore[arg-type]  # None makes the import fail


def share_one_heap() -> None:
    """Each thread would get a heap of its own, and with a thread for each hook, those would come to 10 MB."""
    _call("mallopt", _M_ARENA_MAX, 1)


def give_back() -> None:
    """The holes that a session's texts leave in the heap."""
    _call("malloc_trim", 0)


def _call(name: str, *arguments: int) -> None:
    """Only glibc's allocator has these calls, and the habit of holding more than is used."""
    if sys.platform == "linux":
        with suppress(AttributeError):  # musl
            getattr(ctypes.CDLL(None), name)(*arguments)
