"""The guarded link: the mod does what an organisation's guard leaves to it, and our plugin's hooks do the rest.

The mod draws, answers commands and recall, weighs large rows, and starts sessions and turns. Hooks report the end of
each step and add to a compaction, and the gauge is fed from the transcript. managed.py says what the guard is.
"""

import threading

from msgspec.structs import replace

from wrapclaude.claude.hooks import protocol as h
from wrapclaude.claude.hooks.outbox import Outbox
from wrapclaude.claude.hooks.steps import Steps
from wrapclaude.claude.hooks.watcher import Watcher
from wrapclaude.claude.link import Host, Pause, ReadTranscript, Request, Run, Script
from wrapclaude.claude.mod import protocol as p
from wrapclaude.claude.mod.link import ModLink, ours_in
from wrapclaude.claude.setup import PART_ROUTE, PATIENCE, Setup
from wrapclaude.claude.transcript import rows
from wrapclaude.claude.transcript.parser import Record
from wrapclaude.model import actions as a
from wrapclaude.model import events as e
from wrapclaude.model.marker import parse_marker
from wrapclaude.model.readings import Entered

_SECONDS_TO_LISTEN = PATIENCE / 2
_SECONDS_TO_DRAW = 0.2


class GuardedLink(ModLink):
    """The mod link, with hooks in the place of the events that it does not get."""

    weighs_transcript = True
    is_guarded = True

    def __init__(self, host: Host, setup: Setup, headless: bool) -> None:
        super().__init__(host, setup, headless)
        self.watcher, self.outbox = Watcher(keys=None), Outbox(setup.quirks)
        self._steps = Steps(host, self, setup.quirks)
        self._has_orders = threading.Event()
        self._gauge_is_waiting = False
        self._title = ""  # for the session that we have started, given at its first prompt

    def abilities(self) -> e.Abilities:
        return replace(
            super().abilities(),
            link="guarded",
            compact=False,
            compact_mid_turn=False,
            sees_refusals=False,
            most_chars=self._setup.compaction_chars,
            note=not self._headless,  # there the mod does not listen for orders
        )

    def observe(self, records: list[Record], is_past: bool) -> list[e.Event]:
        counted = [each for each in records if is_past or not _is_a_seed(each)]  # the core has counted its own seed
        return self._steps.observe(counted, is_past)

    def carry_out(self, actions: list[a.Action]) -> Script[None]:
        yield from super().carry_out(actions)
        if any(not isinstance(action, a.ShowGauge) for action in actions):
            self._has_orders.set()
        elif actions and not self._gauge_is_waiting:
            self._gauge_is_waiting = True
            self._host.start(self._show_gauge_unhurried())

    def _show_gauge_unhurried(self) -> Script[None]:
        """Drawn at once, it would hold up the request that follows a step."""
        yield Pause(_SECONDS_TO_DRAW)
        self._gauge_is_waiting = False
        if self._waiting:
            self._has_orders.set()

    # From hooks

    def answer_hook(self, request: Request) -> Script[bytes]:
        hook, output = h.decode(request.body, is_status_line=False), h.Output()
        if not isinstance(hook, h.Hook) or hook.session_id != self.session or hook.agent_id:
            return b""
        yield ReadTranscript()
        if request.route.startswith(PART_ROUTE):
            return (yield from self._steps.answer_part(hook, int(request.route.removeprefix(PART_ROUTE)), request.pid))
        match hook:
            case h.UserPromptSubmit() if self._title:
                output.add_specific(hook, "sessionTitle", self._title)
                self._title = ""
            case h.PostToolBatch():
                yield from self._steps.batch_ended(hook)
                self._message_is_queued &= bool(self.outbox.stop)  # or it goes in with the next request
            case h.Stop():
                yield from self._steps.answered(hook)
            case h.StopFailure():
                self._failure = p.Failed(f"{hook.last_assistant_message} {hook.error_details}", hook.error)
            case h.PreCompact():
                yield from self._steps.compaction_starting(hook)
                return self.outbox.instructions.encode()
        self.outbox.put_all(hook, output)
        return output.encode()

    def emit(self, event: e.Event) -> Script[list[a.Action]]:
        """For an event that came of a hook, whose answer can carry some of the actions."""
        actions = yield event
        for action in actions:
            if isinstance(action, a.StopTurn):
                self.outbox.stop = action.reason
            elif isinstance(action, a.Tell | a.Summarise):
                self.outbox.add(action)
            else:
                yield from self.carry_out([action])
        return actions

    # From the mod

    def _on_hello(self, message: p.Hello, answer: p.Answer) -> Script[None]:
        yield from super()._on_hello(message, answer)
        if self._setup.is_standing_by and not self._setup.has_hooks_for_guard:
            yield Run(self._setup.add_hooks_for_guard)
            answer.orders.append(p.Order("reload_plugins"))

    def _on_listen(self, message: p.Listen, answer: p.Answer) -> Script[None]:
        """The mod is not there when a step ends, so it keeps one request open for the orders that come of it."""
        self._has_orders.clear()
        if not self._waiting:
            yield Run(lambda: self._has_orders.wait(_SECONDS_TO_LISTEN))

    def _on_session(self, message: p.Session, answer: p.Answer) -> Script[None]:
        self.watcher = Watcher(keys=None)
        if message.by_user or not self._host.hints().restarting:
            self._title = ""
        return super()._on_session(message, answer)

    def _take_row(self, row: p.Row, answer: p.Answer) -> Script[None]:
        yield ReadTranscript()
        yield from self._weigh(row, answer)
        content = row.message.content
        texts = {each.get("tool_use_id", row.uuid): rows.text_of(each.get("content", each)) for each in content}
        yield from self._steps.expect(texts)

    def _on_command(self, message: p.Command, answer: p.Answer) -> Script[None]:
        if not self._host.hints().turn_running:
            yield from self._steps.await_transcript()
        yield from super()._on_command(message, answer)

    def _on_complete(self, message: p.Complete, answer: p.Answer) -> Script[None]:
        if message.reason == "error" or not self._host.hints().safe_unseen_steps:  # a handoff may follow at once
            yield from self._steps.await_transcript()
        if self._host.hints().continuation:  # we stopped this turn, and a new session will go on from its steps
            yield ReadTranscript(self.watcher.missing_rows(), to_the_end=True)
        yield from super()._on_complete(message, answer)

    def _put(self, answer: p.Answer, actions: list[a.Action]) -> None:
        super()._put(answer, actions)
        self._title = next((order.title for order in answer.orders if order.do == "restart"), self._title)


def _is_a_seed(record: Record) -> bool:
    return isinstance(record, Entered) and parse_marker(ours_in(record.text)) is not None
