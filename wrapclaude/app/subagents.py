"""Handing a subagent off. A Session of its own reads its transcript, saves its archive and builds its briefing."""

import threading
import time
from collections.abc import Callable
from pathlib import Path

from msgspec.structs import replace

from wrapclaude.app.effects import Effects, Results
from wrapclaude.app.offline import Offline
from wrapclaude.claude import sessions
from wrapclaude.config.layers import Loaded
from wrapclaude.model import effects as fx
from wrapclaude.model import entries as en
from wrapclaude.model import events as e
from wrapclaude.model.actions import ReplaceContext, ToolAnswer
from wrapclaude.model.marker import BRIEFING
from wrapclaude.store.journal import Journal

_SECONDS_FOR_DISK, _POLL = 2.0, 0.01
_ABILITIES = e.Abilities("subagent", headless=True, compact=True, keeps_unread=True, recall=True)
_KEPT = 6  # subagents, for their next handoff and for recall. An earlier one's transcript is read again.


class Subagent:
    """One subagent's conversation, followed from its transcript."""

    def __init__(self, transcript: Path, project: Path, loaded: Loaded, why_not_stored: str) -> None:
        self.lock = threading.Lock()
        self._started = e.SessionStarted(sessions.id_of(transcript), str(transcript), str(project), "resume")
        self._effects = Effects(loaded, journal=None, weighs=lambda: True)
        policy = loaded.policy._replace(strategy="compact", fork_offer="off", plan_at=None)
        self._core = Offline(policy, self._effects.perform)
        self._core.handle(_ABILITIES)
        if why_not_stored:
            self._core.handle(e.StorageForbidden(why_not_stored, has_transcript=True))
        self._core.handle(self._started)

    def hand_off(self, effect: fx.HandOffSubagent) -> Results:
        """Nothing, where Claude Code's own summary is the safer."""
        asked, state = effect.asked, self._core.session.state
        if not (self._has_caught_up(asked.last_call) and self._began_with(asked.first_words)) or state.handoff.attempts:
            return
        # Claude Code compacts it at its own limit, which for another model is not the main conversation's.
        usable = min(effect.limits.usable, state.window.gauge.tokens) or state.window.gauge.tokens
        self._core.handle(replace(_ABILITIES, recall=effect.has_recall), e.Limits(usable, usable, ""))
        if state.meter.crowded:
            return
        actions = self._core.handle(e.CompactionStarting("ours", replaceable=True))
        receipt = state.conversation.receipt
        for action in actions:
            if isinstance(action, ReplaceContext) and receipt:
                self._core.handle(e.SessionStarted(self._started.id, "", "", "compact"))
                yield e.SubagentHandedOff(asked.agent, action.briefing, receipt.line(state.archive_name), receipt.after)

    def recall(self, effect: fx.Recall) -> Results:
        self._core.carry_out(fx.CatchUp())
        actions = self._core.handle(e.RecallAsked(effect.query, effect.turns, effect.page, effect.whole_project))
        return [e.Recalled(action.text) for action in actions if isinstance(action, ToolAnswer)]

    def _has_caught_up(self, last_call: str) -> bool:
        history, deadline = self._core.session.state.history, time.monotonic() + _SECONDS_FOR_DISK
        while time.monotonic() < deadline:
            self._core.carry_out(fx.CatchUp())
            if not last_call or any(entry.id == en.result_id(last_call) for entry in reversed(history.recent)):
                return True
            time.sleep(_POLL)
        return False

    def _began_with(self, first_words: str) -> bool:
        """A fork begins with its parent's conversation, which its own transcript does not hold."""
        first = next(self._core.session.state.history.messages(), None)
        return BRIEFING in first_words or bool(first and first.text[:200] in first_words)


class EffectsWithSubagents(Effects):
    """The effects of a running claude."""

    def __init__(self, loaded: Loaded, journal: Journal | None, weighs: Callable[[], bool]) -> None:
        super().__init__(loaded, journal, weighs)
        self._table[fx.HandOffSubagent] = ("any", self._hand_off_subagent)
        self._subagents: dict[str, Subagent] = {}
        self._subagents_lock = threading.Lock()

    def _hand_off_subagent(self, effect: fx.HandOffSubagent) -> Results:
        if subagent := self._subagent(effect.asked.agent):
            with subagent.lock:
                return list(subagent.hand_off(effect))
        return ()

    def _recall(self, effect: fx.Recall) -> Results:
        if effect.agent and (subagent := self._subagent(effect.agent)):
            with subagent.lock:
                return subagent.recall(effect)
        return super()._recall(effect)

    def _subagent(self, agent: str) -> Subagent | None:
        with self._subagents_lock:
            found = self._subagents.pop(agent, None) or self._open_subagent(agent)
            if found:
                self._subagents = dict([*self._subagents.items(), (agent, found)][-_KEPT:])
            return found

    def _open_subagent(self, agent: str) -> Subagent | None:
        paths = sessions.agent_transcripts(self.recorder.reader.path) if self.recorder else []
        path = next((path for path in paths if sessions.agent_of(path) == agent), None)
        return Subagent(path, self._project, self._loaded, self._why_not_stored) if path else None
