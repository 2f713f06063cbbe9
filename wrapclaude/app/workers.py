"""The threads that slow work is done on."""

import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor

from wrapclaude.app.effects import Lane
from wrapclaude.app.loop import Loop

_MOST_BACKLOG = 8


class Threads:
    """One thread for each lane that keeps its order, and a new one for any other work."""

    def __init__(self) -> None:
        self._lanes = {"transcript": ThreadPoolExecutor(1), "journal": ThreadPoolExecutor(1)}

    def run(self, lane: Lane, work: Iterator[Callable[[], None]], loop: Loop) -> None:
        def go_through() -> None:
            for step in work:
                loop.post(step)
                while loop.backlog > _MOST_BACKLOG:  # a transcript can be read faster than the core takes it in
                    time.sleep(0.001)

        if lane in self._lanes:
            self._lanes[lane].submit(go_through)
        else:
            threading.Thread(target=go_through, daemon=True).start()

    def last[Result](self, lane: Lane, work: Callable[[], Result], seconds: float) -> Result:
        """At the exit: do this after what the lane has in hand. Raises TimeoutError."""
        return self._lanes[lane].submit(work).result(seconds)
