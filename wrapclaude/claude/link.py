"""What a link is: the translator between one way of hearing from Claude Code and the core's events and actions.

A link answers a request with a Script, a generator that the loop runs. It yields an event, and is sent the actions
that came of it. So a link reads from top to bottom, never blocks the loop, and never calls the core.
"""

from collections.abc import Callable, Generator, Sequence
from typing import NamedTuple, Protocol

from wrapclaude.claude.transcript.parser import Record
from wrapclaude.claude.transcript.rows import Row
from wrapclaude.model.actions import Action
from wrapclaude.model.events import Abilities, Event
from wrapclaude.model.status import Hints

_POLL, _SLOW_POLL = 0.003, 0.1  # seconds
_SECONDS_FOR_PAST = 10


class ReadTranscript(NamedTuple):
    """Go on once what has been written is read. `live` rows make up for what has not, if it is needed."""

    live: Sequence[Row] = ()
    to_the_end: bool = False


class Pause(NamedTuple):
    seconds: float


class Run(NamedTuple):
    """Do something slow beside the loop, and go on when it is done. What it raises is raised in the script."""

    work: Callable[[], object]


type Step = Event | ReadTranscript | Pause | Run
type Script[Answer] = Generator[Step, list[Action], Answer]


def wait_until(
    holds: Callable[[], object], seconds: float, is_in_transcript: bool = False, poll: float = _POLL
) -> Script[None]:
    for _ in range(round(seconds / poll)):
        if is_in_transcript:
            yield ReadTranscript()
        if holds():
            return
        yield Pause(poll)


def read_until(holds: Callable[[], object], seconds: float) -> Script[None]:
    return wait_until(holds, seconds, is_in_transcript=True)


class Request(NamedTuple):
    route: str
    body: bytes
    pid: str = ""  # of the caller, where it says


class Host(Protocol):
    """What a link may ask of the loop that runs it."""

    def hints(self) -> Hints: ...

    def start(self, script: Script[None]) -> None:
        """Run a script that nothing waits for. From any thread."""

    def call[Answer](self, script: Script[Answer], seconds: float | None = None) -> Answer | None:
        """Run a script, and wait for what it returns: None after a fault, or too long. From any other thread."""


def await_past(host: Host) -> Script[None]:
    """A resumed session's transcript, which takes seconds to read if it has hundreds of megabytes."""
    return wait_until(lambda: not host.hints().reading_past, _SECONDS_FOR_PAST, poll=_SLOW_POLL)


class Link(Protocol):
    """Turns what Claude Code sends into events, and carries out the core's actions."""

    @property
    def weighs_transcript(self) -> bool:
        """Whether its gauge is fed from the transcript."""

    def abilities(self) -> Abilities: ...

    def answer(self, request: Request) -> Script[bytes | None]:
        """None for a caller that is not the claude which we started."""

    def observe(self, records: list[Record], is_past: bool) -> list[Event]:
        """Take in what was read from the transcript. The past is what was there when a session was resumed."""

    def carry_out(self, actions: list[Action]) -> Script[None]:
        """Actions that came of no event of this link's."""
