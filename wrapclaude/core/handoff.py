"""A handoff's state, which only this file changes. docs/architecture.md has the table of transitions in words."""

from collections.abc import Callable
from typing import Literal, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from wrapclaude.core.job import Job, Remedy, choose
from wrapclaude.core.window import Window
from wrapclaude.model import actions as a
from wrapclaude.model.actions import Outputs
from wrapclaude.model.effects import SaveArchive
from wrapclaude.model.events import Abilities, TurnOutcome
from wrapclaude.model.marker import STOPPING
from wrapclaude.model.policy import Strategy

_MOST_ATTEMPTS = 2  # with no reply from the model between them
_MOST_TRIES = 2  # at a compaction in mid-turn, before the turn is stopped for one
_HANDING_OFF = f"{STOPPING} handing off."
_RUNNING_A_SKILL = f"{STOPPING} running a threshold hook."
_ASKING = f"{STOPPING} waiting. The context is nearly full. Hand off now? Answer with /ctx handoff, or /ctx snooze."


class Working(Struct, frozen=True):
    """Nothing is wanted."""

    job: None = None


class Waiting(Struct, frozen=True):
    """The job waits for the end of a tool batch or of the turn."""

    job: Job


class Compacting(Struct, frozen=True):
    """Claude Code has been made to compact before its next request, and the turn goes on."""

    job: Job
    tries: int = 1


class Saving(Struct, frozen=True):
    """The archive is being written. `then` is what that is needed for."""

    job: Job
    then: Literal["stop", "compact", "restart"]


class Stopping(Struct, frozen=True):
    """The turn has been told to end."""

    job: Job


class Asking(Struct, frozen=True):
    """The turn is over, and the user is to choose."""

    job: Job


class Freeing(Struct, frozen=True):
    """The link is starting a new session, or compacting between turns."""

    job: Job
    way: Literal["compact", "restart"]


type State = Working | Waiting | Compacting | Saving | Stopping | Asking | Freeing

# What may follow each state, besides itself and Working. Freeing follows only Saving: nothing is shed unsaved.
TRANSITIONS: dict[type[State], set[type[State]]] = {
    Working: {Waiting, Compacting, Saving, Asking},
    Waiting: {Compacting, Saving, Stopping, Asking},
    Compacting: {Waiting, Saving, Stopping, Asking},
    Saving: {Waiting, Stopping, Asking, Freeing},
    Stopping: {Saving, Asking},
    Asking: {Waiting, Compacting, Saving, Stopping},
    Freeing: {Waiting, Saving, Stopping},
}


class Situation(NamedTuple):
    """How the rest of the session stands at an event."""

    window: Window
    can: Abilities
    turn_running: bool
    at_red: bool
    can_wait: bool  # one more request would fit
    ties: Callable[[], list[str]]  # what a new session would lose


class Handoff:
    """Frees the context at a safe moment, once it is saved, and sees that work which it stopped goes on."""

    def __init__(self, strategy: Strategy, resume: str, after_skill: str) -> None:
        self.state: State = Working()
        self.attempts = 0  # contexts freed since the model last replied
        self.configure(strategy, resume, after_skill)

    def configure(self, strategy: Strategy, resume: str, after_skill: str) -> None:
        self._strategy, self._resume, self._after_skill = strategy, resume, after_skill

    def has_a_way(self, job: Job, now: Situation) -> bool:
        return self._choose(job, now) is not None

    def is_willing(self, window: Window) -> bool:
        return self._strategy != "off" and not window.paused and self.attempts < _MOST_ATTEMPTS

    @property
    def is_past_return(self) -> bool:
        """Whether the turn is over and the context is on its way to being freed."""
        return isinstance(self.state, Freeing) or (isinstance(self.state, Saving) and self.state.then != "stop")

    @property
    def in_progress(self) -> bool:
        return isinstance(self.state, Saving | Stopping | Freeing)

    @property
    def is_restarting(self) -> bool:
        return isinstance(self.state, Freeing) and self.state.way == "restart"

    @property
    def continuation(self) -> str:
        """What the model is to be prompted with afterwards: nothing, if its work was finished."""
        return self._continuation(self.state.job)

    # What the model does

    def replied(self) -> None:
        self.attempts = 0

    def prompted(self, now: Situation, is_cold: bool = False) -> Outputs:
        """A context that is past red, or whose cache has lapsed, is freed before this turn's first request."""
        job = self._job_due(now) or (Job("asked", in_place=True) if is_cold else None)
        is_between_turns = isinstance(self.state, Working | Compacting) and not now.turn_running
        if is_between_turns and job and now.can.compact_mid_turn and self._choose(job, now) == "compact":
            return self._move(Compacting(job), a.CompactMidTurn(now.window.gauge.tokens))
        return []

    def batch_ended(self, now: Situation) -> Outputs:
        if self.is_past_return or isinstance(self.state, Stopping):  # another turn has slipped in
            self._amend(interrupted=True)
            if self.state.job and self.state.job.is_automatic:
                self._amend(reason="red")  # whatever was refused before, this turn was not
            return [a.StopTurn(_HANDING_OFF, self._resume)]
        if isinstance(self.state, Saving):  # a second report of the batch that is being stopped
            return []
        job = self._job_due(now)
        if not job:
            return self._move(Working())
        if job.reason == "skill":
            return self._stop(job, _RUNNING_A_SKILL)
        return self._free_mid_turn(replace(job, interrupted=False), now)

    def turn_ended(self, outcome: TurnOutcome, now: Situation) -> Outputs:
        if outcome == "aborted":
            self._amend(interrupted=False, skills=())
            if self.state.job and self.state.job.reason == "model" and not self.is_past_return:
                self._move(Working())
        if self.is_past_return:
            return []
        job = self.state.job
        if outcome in ("too_long", "too_large", "rejected") and self.is_willing(now.window):
            if not job or job.is_automatic or job.reason == "skill":
                job = Job("rescue", skills=job.skills if job else ())
            if outcome == "rejected" and job.is_automatic:
                job = replace(job, in_place=True)
            return self._free(replace(job, interrupted=True, as_text=outcome != "too_long"), now)
        due = job if isinstance(self.state, Stopping) else self._job_due(now)
        if due and due.reason != "skill":
            return self._free(due, now)
        return self._go_on(job)

    # What the user does

    def request(self, job: Job, now: Situation) -> Outputs:
        earlier = self.state.job
        if earlier and job.reason == "skill":
            self._amend(skills=earlier.skills + job.skills)
            return []
        if self.is_past_return:
            return []
        if earlier:
            job = replace(job, skills=earlier.skills, interrupted=earlier.interrupted)
        if isinstance(self.state, Saving | Stopping):
            return self._move(replace(self.state, job=job))
        if now.turn_running or job.reason == "skill":
            return self._move(Waiting(job))
        return self._free(job, now)

    def snooze(self, window: Window) -> Outputs:
        window.paused = "snoozed"
        return self._go_on(self.state.job) if isinstance(self.state, Asking) else []

    def user_took_over(self, window: Window) -> None:
        """They pressed Esc or sent a prompt, so what happens next is theirs to say."""
        self._amend(interrupted=False)
        job = self.state.job
        if isinstance(self.state, Asking):
            window.paused = "snoozed"
            self._move(Working())
        elif job and job.reason == "plan" and self.is_past_return:
            self._amend(prompt="")
        elif job and job.reason == "plan":
            self._move(Working())

    # How the steps of a handoff come out

    def saved(self, now: Situation) -> Outputs:
        match self.state:
            case Saving(job, "stop"):
                remedy = self._choose(replace(job, interrupted=True), now)
                if not remedy:  # something has come up meanwhile, such as a draft that a relaunch would lose
                    return self._move(Working(), *self._hindrance(job, now))
                return self._stop(job, _ASKING if remedy == "ask" else _HANDING_OFF)
            case Saving(job, "compact"):
                return self._move(Freeing(job, "compact"), a.Compact())
        return []

    def seed_built(self, restart: a.Restart) -> Outputs:
        """A seed is built only from a saved archive. A second one brings the first up to date."""
        match self.state:
            case Saving(job, "restart") | Freeing(job, "restart"):
                return self._move(Freeing(job, "restart"), restart)
        return []

    def restart_instead(self, now: Situation) -> Outputs:
        """Claude Code is about to compact. No tool is running, so this is as good as the end of a batch."""
        if not isinstance(self.state, Working) or self._choose(Job("red", interrupted=True), now) != "restart":
            return []
        return self._move(Saving(Job("rescue", interrupted=True), "restart"), SaveArchive("restart"))

    def compacted(self, with_our_summary: bool, can: Abilities) -> Outputs:
        """A compaction has been answered, whoever began it."""
        self.attempts += with_our_summary
        match self.state:
            case Compacting(job) if job.skills:
                return self._move(Waiting(Job("skill", skills=job.skills)))
            case Compacting():
                return self._move(Working())
            case Freeing(job, "compact") if can.headless:
                # Print mode exits once its queue is empty, so the continuation cannot wait for the compaction's end.
                return self._go_on(job)
        return []

    def compaction_cancelled(self) -> None:
        """The briefing that it was answered with never took the context's place, so the next is no second try."""
        self.attempts = max(0, self.attempts - 1)

    def blocked(self, window: Window) -> Outputs:
        """One of the user's PreCompact hooks has said no, and that is obeyed."""
        window.paused = "blocked"
        return self._move(Working()) if isinstance(self.state, Compacting) else []

    def freed(self, took: bool, now: Situation) -> Outputs:
        if not isinstance(self.state, Freeing):
            return []
        job, way = self.state.job, self.state.way
        if took:
            self.attempts += way == "restart"
            return self._go_on(job)
        if now.turn_running:  # a message began a turn first, so it is tried again when that turn allows
            return self._move(Waiting(job.unless_refused()))
        if job.reason == "red" and not now.at_red:  # the user has rewound meanwhile
            return self._go_on(job)
        second_try = replace(job, other_way_failed=True)
        if way == "restart" and not job.other_way_failed and job.reason != "fork" and now.can.compact:
            return self._move(Freeing(second_try, "compact"), a.Compact())
        # A new session gives up what is tied to this one only when the work could not go on otherwise.
        is_worth_it = job.reason == "rescue" or (job.reason == "red" and job.interrupted and not now.ties())
        if (
            way == "compact"
            and not job.other_way_failed
            and is_worth_it
            and now.can.restart
            and now.window.paused != "blocked"
        ):
            return self._move(Saving(second_try, "restart"), SaveArchive("restart"))
        notice = a.Notice("not_freed", "Claude Code would not free its context, so this session goes on as it is.")
        if way == "restart" and not now.can.compact:  # as under a dialog. Our summary can still join Claude Code's.
            now.window.restart_has_failed = True
            return [notice, *self._drop_job(now)]
        return [notice, *self.give_up(now)]

    def give_up(self, now: Situation) -> Outputs:
        """No handoff in this window."""
        now.window.paused = now.window.paused or "failed"
        return self._drop_job(now)

    def _drop_job(self, now: Situation) -> Outputs:
        """The work goes on, if it is we who stopped it."""
        job = self.state.job
        if not job:
            return []
        left = Job("skill", skills=job.skills, interrupted=job.unless_refused().interrupted)
        if not now.turn_running:
            return self._submit(*left.skills, self._continuation(left))
        if left.interrupted:  # the turn is ending, and is carried on when it has
            return self._move(Stopping(left))
        return self._move(Waiting(left) if left.skills else Working())

    # The decisions

    def _job_due(self, now: Situation) -> Job | None:
        """What was asked for, or else what the gauge calls for. A skill goes first if there is room for it."""
        job = self.state.job
        if job and not job.is_automatic and job.reason != "skill":
            return job
        skills, interrupted = (job.skills, job.interrupted) if job else ((), False)
        red = now.at_red and self.is_willing(now.window) and not self.attempts
        if red and not (skills and now.can_wait):
            return Job("red", skills=skills, interrupted=interrupted)
        return Job("skill", skills=skills, interrupted=interrupted) if skills else None

    def _free_mid_turn(self, job: Job, now: Situation) -> Outputs:
        remedy = self._choose(replace(job, interrupted=True), now)
        if not remedy:
            return self._move(Working(), *self._hindrance(job, now))
        tries = self.state.tries if isinstance(self.state, Compacting) else 0
        may_try = not tries or (tries < _MOST_TRIES and now.can_wait)
        stays_in_turn = remedy == "compact" and now.can.compact_mid_turn and may_try and not job.prompt
        if stays_in_turn and not now.can.is_too_soon:
            return self._move(Compacting(job, tries + 1), a.CompactMidTurn(now.window.gauge.tokens))
        if (stays_in_turn or now.can.queued) and now.can_wait:  # a queued message goes in with the next request
            return self._move(Waiting(job))
        return self._move(Saving(job, "stop"), SaveArchive("handoff"))

    def _free(self, job: Job, now: Situation) -> Outputs:
        """Between turns."""
        match self._choose(job, now):
            case "compact" if (
                job.reason == "red" and not job.interrupted and (now.can.compact_mid_turn or now.can.headless)
            ):
                return self._go_on(job)  # the next turn will see to it, if there is one
            case "ask":
                return self._move(Asking(job))
            case "restart":
                return self._move(Saving(job, "restart"), SaveArchive("restart"))
            case "compact":
                return self._move(Saving(job, "compact"), SaveArchive("handoff"))
        return [*self._hindrance(job, now), *self._go_on(job.unless_refused())]

    def _choose(self, job: Job, now: Situation) -> Remedy | None:
        if job.reason == "red" and now.window.restart_has_failed:
            return None
        return choose(job, self._strategy, now.can, now.ties())

    def _hindrance(self, job: Job, now: Situation) -> list[a.Action]:
        why = now.can.hindrance
        if not why and job.is_automatic and (ties := now.ties()):
            why = f"a new session would lose {ties[0]}"
        if job.reason == "red" and (now.can.headless or not why or self._strategy == "compact"):
            return []
        why = why or "only Claude Code's own /compact compacts through hooks"
        return [a.Notice("hindered", f"No handoff now, since {why}. If Claude Code compacts, our summary is added.")]

    def _stop(self, job: Job, reason: str) -> Outputs:
        return self._move(Stopping(replace(job, interrupted=True)), a.StopTurn(reason, self._resume))

    def _go_on(self, job: Job | None) -> Outputs:
        if job and job.reason == "skill" and job.skills and job.interrupted:
            return self._submit(*job.skills, self._after_skill)
        return self._submit(*(job.skills if job else ()), self._continuation(job))

    def _continuation(self, job: Job | None) -> str:
        if job and job.prompt:
            return job.prompt
        return self._resume if job and job.interrupted else ""

    def _submit(self, *prompts: str) -> Outputs:
        return self._move(Working(), *(a.Submit(prompt) for prompt in prompts if prompt))

    def _amend(self, **changes: object) -> None:
        if self.state.job:
            self.state = replace(self.state, job=replace(self.state.job, **changes))

    def _move(self, state: State, *outputs: a.Action | SaveArchive) -> Outputs:
        old, new = type(self.state), type(state)
        if new not in (old, Working, *TRANSITIONS[old]):
            raise RuntimeError(f"a handoff cannot go from {old.__name__} to {new.__name__}")
        self.state = state
        return list(outputs)
