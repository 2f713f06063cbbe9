"""A handoff, as one state machine: stop at the end of a tool batch, save, shed, see that it took, and go on.

working ─► stopping ─► restarting ─► working
   │           ├─────► compacting ─► working
   │           └─────► asking
   └─► squeezing ─► working          (compacted within the turn)
"""

from collections.abc import Callable
from typing import Literal, NamedTuple, Protocol

from wrapclaude.config.schema import Strategy
from wrapclaude.context import events as e
from wrapclaude.context.marker import MARK
from wrapclaude.handoff.summary import TEMPLATES

State = Literal["working", "squeezing", "stopping", "asking", "restarting", "compacting"]
Way = Literal["restart", "compact", "ask"]
AFTER_ERRANDS = f"{MARK} {TEMPLATES['after_skill']}"
_ASKING = "The context is nearly full. Hand off now? Answer with /ctx handoff, or /ctx snooze."
_MOST_FRUITLESS = 2  # sheds with no reply from the model between them


class Wish(NamedTuple):
    why: Literal["red", "rescue", "asked", "fork", "plan"]
    prompt: str = ""  # what the next session starts on, in place of the usual continuation
    fork_at: str = ""
    in_place: bool = False


RED, RESCUE = Wish("red"), Wish("rescue")


class Papers(Protocol):
    """The machine's one door to the disk. Each call says so, and returns nothing, if it could not save."""

    def save(self) -> object: ...

    def seed(self, fork_at: str, lean: bool) -> e.Restart | None: ...

    def briefing(self, lean: bool, with_unread: bool) -> str: ...


class Handoff:
    def __init__(
        self, strategy: Strategy, resume: str, papers: Papers, link: e.Link, say: Callable[[str], None]
    ) -> None:
        self.state: State = "working"
        self.wish: Wish | None = None
        self.turn_running = False
        self.given_up = False  # for this window
        self.errands: list[str] = []  # prompts that need turns of their own, before the work goes on
        self._strategy, self._resume, self._papers = strategy, resume, papers
        self._link, self._say = link, say
        self._cut = False  # we ended a turn that was not finished, and owe it a continuation
        self._fruitless = 0

    @property
    def willing(self) -> bool:
        return self._strategy != "off" and not self.given_up and self._fruitless < _MOST_FRUITLESS

    @property
    def continuation(self) -> str:
        """What the model is to be prompted with afterwards: nothing, if its work was finished."""
        return (self.wish and self.wish.prompt) or (self._resume if self._cut else "")

    def new_conversation(self) -> None:
        """The user cleared it or resumed another, so nothing is owed to the last."""
        self.state, self.wish, self.errands, self._cut, self._fruitless = "working", None, [], False, 0

    def replied(self) -> None:
        self._fruitless = 0
        self.wish = RED if self.wish == RESCUE else self.wish  # it is full, perhaps, but no longer stuck

    def user_took_over(self) -> None:
        """They pressed Esc or sent a prompt, so what happens next is theirs to say."""
        self._cut = False
        if self.state == "asking":
            self.state, self.wish, self.given_up = "working", None, True
        elif self.wish and self.wish.why == "plan":
            self.wish = self.wish._replace(prompt="") if self.state in ("restarting", "compacting") else None

    def request(self, wish: Wish) -> list[e.Action]:
        if self.state in ("restarting", "compacting"):
            return []
        self.wish = wish
        return [] if self.turn_running else self._shed(wish)

    def decline(self) -> list[e.Action]:
        """No more handoffs in this window."""
        self.given_up = True
        return self._go_on() if self.state == "asking" else []

    def batch_ended(self, red: bool, can_wait: bool, tokens: int) -> list[e.Action]:
        if self.state in ("stopping", "restarting", "compacting"):  # another turn slipped in
            return self._stop("wrapclaude is handing off.")
        squeezed, self.state, self._cut = self.state == "squeezing", "working", False
        wish = self.wish or (RED if red and self.willing and not self._fruitless else None)
        if self.errands and (can_wait or not wish):
            return self._stop("wrapclaude is running a threshold hook.")
        if not wish:
            return []
        can = self._link.abilities()
        way = self._way(wish, can, turn_over=False)
        if not way:
            self._hindered(wish, can)
            return []
        if way == "compact" and can.squeeze and not squeezed and not wish.prompt:
            self.state, self.wish = "squeezing", wish
            return [e.Squeeze(tokens)]
        if can.queued and can_wait:
            return []  # the message goes in with the next request, and the batch after that is the place to stop
        if not self._papers.save():
            return self._fail()
        self.wish = wish
        return self._stop(_ASKING if way == "ask" else "wrapclaude is handing off.")

    def turn_ended(self, outcome: str, red: bool) -> list[e.Action]:
        self.turn_running = False
        if outcome == "aborted":
            self._cut, self.errands = False, []
        if self.state in ("restarting", "compacting"):
            return []
        stopped, self.state = self.state == "stopping", "working"
        if outcome == "too_long" and self.willing:
            self._cut = True
            return self._shed(self.wish if self.wish and self.wish != RED else RESCUE)
        if self.errands and not (stopped and self.wish):
            self.wish = None if self.wish == RED else self.wish
            return self._run_errands()
        wish = self.wish or (RED if red and self.willing and not self._fruitless else None)
        return self._shed(wish) if wish else self._go_on()

    def compacting(self, by_user: bool, replaceable: bool, instructions: str) -> list[e.Action]:
        ours = self.state in ("compacting", "squeezing") and not by_user
        if by_user or not (ours or (self.willing and self._strategy != "ask")):
            self._papers.save()
            return [e.Summarise(instructions)]
        if not replaceable and self._strategy == "restart" and self._link.abilities().restart:
            self._cut = True  # no tool is running, so this is as good as the end of a batch
            if actions := self._restart(self.wish or RESCUE):
                return actions
            self._cut = False
        summary = self._papers.briefing(lean=self._fruitless > 0, with_unread=replaceable)
        self._fruitless += bool(summary)
        if self.state == "squeezing":
            self.state, self.wish = "working", None
        # Print mode exits once its queue is empty, so the continuation cannot wait for the compaction to end.
        early = self._go_on() if ours and self.state == "compacting" and self._link.headless else []
        return [e.Summarise(instructions, summary), *early]

    def shed_done(self, took: bool) -> list[e.Action]:
        state, wish = self.state, self.wish
        if state not in ("restarting", "compacting") or not wish:
            return []
        if took:
            self._fruitless += state == "restarting"
            return self._go_on()
        if self.turn_running:  # a message began a turn first. It is tried again when that turn allows.
            self.state, self.wish = "working", None if wish in (RED, RESCUE) else wish
            return []
        if state == "restarting" and wish.why != "fork" and self._link.abilities().compact:
            self.state = "compacting"
            return [e.Compact()]
        self._say("Claude Code would not shed its context, so this session goes on as it is.")
        return self._fail()

    def abandon(self) -> list[e.Action]:
        """After a fault of ours. The work goes on, if it is we who stopped it."""
        return self._fail()

    def _way(self, wish: Wish, can: e.Abilities, turn_over: bool) -> Way | None:
        if wish == RED and self._strategy == "ask" and not self._link.headless:
            return "ask"
        if wish.why == "fork":
            return "restart" if can.restart else None
        # A new session would wipe an answer that the user has not read, and is empty if they quit.
        stays = wish.in_place or (wish in (RED, RESCUE) and self._strategy == "compact")
        stays = stays or (wish == RED and turn_over)
        if can.restart and (not stays or (wish == RESCUE and not can.compact)):
            return "restart"
        return "compact" if can.compact else None

    def _shed(self, wish: Wish) -> list[e.Action]:
        self.wish, can = wish, self._link.abilities()
        way = self._way(wish, can, turn_over=not self._cut)
        if way == "ask":
            self.state, self.wish = "asking", None
            return []
        if way == "restart":
            return self._restart(wish) or self._fail()
        if way == "compact" and self._papers.save():
            self.state, self.wish = "compacting", wish
            return [e.Compact()]
        if way:
            return self._fail()
        self._cut &= wish != RESCUE  # a prompt would only be refused again
        self._hindered(wish, can)
        return self._go_on()

    def _restart(self, wish: Wish) -> list[e.Action]:
        restart = self._papers.seed(wish.fork_at, lean=wish == RESCUE and self._fruitless > 0)
        if not restart:
            return []
        self.state, self.wish, self.turn_running = "restarting", wish, False
        return [restart]

    def _stop(self, reason: str) -> list[e.Action]:
        self.state, self._cut = "stopping" if self.state == "working" else self.state, True
        return [e.Stop(reason, self._resume)]

    def _go_on(self) -> list[e.Action]:
        prompts, self.errands = [*self.errands, self.continuation], []
        self.state, self.wish, self._cut = "working", None, False
        return [e.Submit(prompt) for prompt in prompts if prompt]

    def _run_errands(self) -> list[e.Action]:
        prompts, self.errands = self.errands + [AFTER_ERRANDS] * self._cut, []
        self._cut = False
        return [e.Submit(prompt) for prompt in prompts]

    def _hindered(self, wish: Wish, can: e.Abilities) -> None:
        self.wish = None
        if wish == RED and (self._link.headless or not can.hindrance):
            return
        why = can.hindrance or "only Claude Code's own /compact compacts through hooks"
        self._say(f"No handoff now, since {why}. If Claude Code compacts, our summary is added.")

    def _fail(self) -> list[e.Action]:
        self.given_up, self._cut, self.wish = True, self._cut and self.wish != RESCUE, None
        if self.turn_running and self.state in ("stopping", "restarting", "compacting"):
            self.state = "stopping"  # the turn is ending, and is carried on when it has
            return []
        self._cut &= not self.turn_running
        return self._go_on()
