"""The one queue that feeds the core. Only the loop's own thread touches the Session and the links."""

import heapq
import time
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from queue import Empty, SimpleQueue
from typing import Any, Protocol

from wrapclaude.app.effects import Effects, Lane, Read
from wrapclaude.claude.link import Link, Pause, ReadTranscript, Run, Script, Step
from wrapclaude.core.session import Session
from wrapclaude.model.actions import Action
from wrapclaude.model.effects import SECONDS_TO_READ, Effect, OpenConversation
from wrapclaude.model.entries import Entry
from wrapclaude.model.events import Abilities, ConversationOpened, Event, Fault, KeyPressed, Recorded
from wrapclaude.model.status import Hints


class Workers(Protocol):
    def run(self, lane: Lane, work: Iterator[Callable[[], None]], loop: Loop) -> None:
        """Go through `work` beside the loop, and post each step that it gives."""


@dataclass
class Exchange:
    """A link's script in progress. It goes on when all that it waits for is done."""

    script: Script[Any]
    finish: Callable[[Any], None] = lambda _: None
    actions: list[Action] | None = None  # for the script, when it next goes on
    error: Exception | None = None  # or this is raised in it
    is_over: bool = False
    waits: set[object] = field(default_factory=set)


class Loop:
    """Runs links' scripts, gives their events to the Session, and has its effects carried out beside it."""

    link: Link  # set before it runs, since a link needs its loop

    def __init__(
        self, session: Session, effects: Effects, workers: Workers, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self._session, self._effects, self._workers, self._clock = session, effects, workers, clock
        self._queue: SimpleQueue[Callable[[], None]] = SimpleQueue()
        self._timers: list[tuple[float, int, Callable[[], None]]] = []
        self._order = count()
        self._reads_due: deque[float] = deque()  # for each read of the transcript that has not ended
        self._abilities = Abilities()
        self._wants_every_key = False
        self._conversation = 0  # counts up when the user clears it or resumes another

    # From any thread

    def post(self, work: Callable[[], None]) -> None:
        self._queue.put(work)

    def send(self, event: Event) -> None:
        self.post(partial(self._handle, event, None))

    def start(self, script: Script[Any], finish: Callable[[Any], None] = lambda _: None) -> None:
        self.post(partial(self._go_on, Exchange(script, finish)))

    def call[Answer](self, script: Script[Answer], seconds: float | None = None) -> Answer | None:
        answers: SimpleQueue[Answer | None] = SimpleQueue()
        self.start(script, answers.put)
        try:
            return answers.get(timeout=seconds)
        except Empty:
            return None

    def key_pressed(self, is_escape: bool) -> None:
        if is_escape or self._wants_every_key:  # other keys do not wake the loop, so that their echo is not slowed
            self.send(KeyPressed(is_escape))

    @property
    def backlog(self) -> int:
        return self._queue.qsize()

    # On the loop's thread

    def hints(self) -> Hints:
        return self._session.hints()

    def run_forever(self) -> None:
        while True:
            self.run_one(block=True)

    def run_one(self, block: bool) -> bool:
        """False if there was nothing to do."""
        due_in = self._timers[0][0] - self._clock() if self._timers else None
        try:
            work = (
                heapq.heappop(self._timers)[2] if due_in is not None and due_in <= 0 else self._queue.get(block, due_in)
            )
        except Empty:
            return False
        try:
            work()
        except Exception as error:
            self.send(Fault.of(error))
        return True

    def _go_on(self, exchange: Exchange) -> None:
        while not exchange.waits:
            actions, error = exchange.actions, exchange.error
            exchange.actions, exchange.error = [], None
            try:
                step = exchange.script.throw(error) if error else exchange.script.send(actions)  # type: ignore[arg-type]
                self._take(step, exchange)
            except StopIteration as end:
                exchange.is_over = True
                exchange.finish(end.value)
                return
            except Exception:
                exchange.is_over = True
                exchange.finish(None)
                raise

    def _take(self, step: Step, exchange: Exchange) -> None:
        if isinstance(step, Event):
            self._handle(step, exchange)
            return
        done = self._wait(exchange)
        match step:
            case Pause():
                self._after(step.seconds, done)
            case Run():
                self._workers.run("any", _running(step, exchange, done), self)
            case ReadTranscript():
                self._read(step, done)

    def _read(self, step: ReadTranscript, done: Callable[[], None]) -> None:
        """Reads are done in order. So while one is overdue, behind a huge transcript, later ones are not waited for."""

        def finished() -> None:
            self._reads_due.popleft()
            done()

        self._reads_due.append(self._clock() + SECONDS_TO_READ)
        self._after(max(0, self._reads_due[0] - self._clock()), done)
        self._perform(step, None, finished)

    def _handle(self, event: Event, exchange: Exchange | None) -> None:
        """The actions go to the script that the event came of, or with none, to the link by themselves."""
        outputs = []
        if (abilities := self.link.abilities()) != self._abilities:
            self._abilities = abilities
            outputs += self._session.handle(abilities)
        outputs += self._session.handle(event)
        self._wants_every_key = self._session.wants_every_key
        actions = [output for output in outputs if isinstance(output, Action)]
        if exchange and not exchange.is_over:
            exchange.actions = (exchange.actions or []) + actions
        elif actions:
            self._go_on(Exchange(self.link.carry_out(actions)))
        for effect in outputs:
            if isinstance(effect, Effect):
                self._begin(effect, exchange if effect.holds and exchange and not exchange.is_over else None)

    def _begin(self, effect: Effect, exchange: Exchange | None) -> None:
        release = self._wait(exchange) if exchange else None
        if release and effect.holds_at_most:
            self._after(effect.holds_at_most, release)

        def done() -> None:
            try:
                if effect.then:
                    self._handle(effect.then, exchange)
            finally:
                if release:
                    release()

        self._perform(effect, exchange, done if release or effect.then else None)

    def _perform(
        self, work: Effect | ReadTranscript, exchange: Exchange | None, done: Callable[[], None] | None
    ) -> None:
        if isinstance(work, OpenConversation) and not work.seed:
            self._conversation += 1
        conversation = self._conversation

        def steps() -> Iterator[Callable[[], None]]:
            for result in self._effects.perform(work):
                yield partial(self._deliver, result, exchange, conversation)
            if done:
                yield done

        self._workers.run(self._effects.lane(work), steps(), self)

    def _deliver(self, result: Event | Read, exchange: Exchange | None, conversation: int) -> None:
        if conversation != self._conversation and isinstance(result, Read | ConversationOpened):
            return  # the user left that conversation while its transcript was being read
        if isinstance(result, Event):
            self._handle(result, exchange)
            return
        self._handle(Recorded([record for record in result.records if isinstance(record, Entry)]), exchange)
        for event in self.link.observe(result.records, result.is_past):
            self._handle(event, exchange)

    def _wait(self, exchange: Exchange) -> Callable[[], None]:
        """Hold a script until what is returned is first called."""
        token = object()
        exchange.waits.add(token)

        def release() -> None:
            if token in exchange.waits:
                exchange.waits.remove(token)
                self._go_on(exchange)

        return release

    def _after(self, seconds: float, work: Callable[[], None]) -> None:
        heapq.heappush(self._timers, (self._clock() + seconds, next(self._order), work))


def _running(step: Run, exchange: Exchange, done: Callable[[], None]) -> Iterator[Callable[[], None]]:
    try:
        step.work()
    except Exception as error:
        exchange.error = error
    yield done
