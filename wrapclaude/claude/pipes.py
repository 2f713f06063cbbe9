"""An argument such as `--mcp-config <(...)` can be read only once, so its bytes are kept for each relaunch."""

import os
import re
import stat
import sys
import threading
from contextlib import suppress

_DESCRIPTOR = re.compile(r"(?:--[\w-]+=)?/(?:dev|proc/self)/fd/(\d+)")


class Pipes:
    """They stay in memory, since people pass secrets this way to keep them off the disk."""

    def __init__(self, words: list[str]) -> None:
        named = {int(found[1]) for word in words if (found := _DESCRIPTOR.fullmatch(word))}
        self._contents: dict[int, bytes] = {}
        for descriptor in named:
            with suppress(OSError):  # it is closed, or is for claude to write to
                if descriptor > 2 and sys.platform != "win32" and stat.S_ISFIFO(os.fstat(descriptor).st_mode):
                    with open(descriptor, "rb", closefd=False) as pipe:
                        self._contents[descriptor] = pipe.read()

    def refill(self) -> None:
        """Put a new pipe with the same bytes under each one's number."""
        for descriptor, content in self._contents.items():
            reading, writing = os.pipe()
            os.dup2(reading, descriptor)
            os.close(reading)
            threading.Thread(target=_fill, args=(writing, content), daemon=True).start()


def _fill(descriptor: int, content: bytes) -> None:
    with suppress(BrokenPipeError), open(descriptor, "wb") as pipe:
        pipe.write(content)
