"""Keeping glibc's allocator from holding more than we use. Other systems have neither the calls nor the habit."""

import sys
from contextlib import suppress
lazy import ctypes

_M_ARENA_MAX = -8


def share_one_heap() -> None:
    """Each thread would get a heap of its own, and with a thread for each hook, those would come to 10 MB."""
    _call("mallopt", _M_ARENA_MAX, 1)


def give_back() -> None:
    """The holes that a session's texts leave in the heap."""
    _call("malloc_trim", 0)


def _call(name: str, *arguments: int) -> None:
    if sys.platform == "linux":
        with suppress(AttributeError):  # musl
            getattr(ctypes.CDLL(None), name)(*arguments)
