"""The mod link: what the mod sends becomes events, and actions become its answer."""

from typing import Literal

import msgspec

from wrapclaude import PLUGIN
from wrapclaude.claude import limits, managed, own_tools, refusals
from wrapclaude.claude.link import Host, Pause, ReadTranscript, Run, Script, await_past, wait_until
from wrapclaude.claude.mod import messages, orders, reminders
from wrapclaude.claude.mod import protocol as p
from wrapclaude.claude.mod.live import LiveRows
from wrapclaude.claude.quirks import RECENT
from wrapclaude.claude.setup import COMMANDS, Setup
from wrapclaude.claude.transcript import rows
from wrapclaude.claude.transcript.parser import Record
from wrapclaude.claude.transcript.user_rows import HUMAN_ORIGINS, OUR_COMMAND, around_report
from wrapclaude.model import actions as a
from wrapclaude.model import events as e
from wrapclaude.model.marker import BRIEFING, MARK, parse_marker
from wrapclaude.model.readings import DENSEST, Usage

_MEASURE_EVERY = 10_000  # tokens of growth. The usable context can move, and asking for it takes about 10 ms.
_STEPS_TO_SETTLE = 3  # of a window. The limits that Claude Code reports before then may change.
_ANSWERS_KEPT = 16
_DISK_LAG = 0.15  # seconds
_SECONDS_FOR_SESSION = 2
_LOST = (
    "The link to wrapclaude is lost, so there is no gauge and no handoff. Claude Code's own compaction still applies."
)
_OUTCOMES: dict[str, e.TurnOutcome] = {"answer": "ended", "aborted": "aborted"}
_STATES: dict[str, e.ActivityState] = {"busy": "working", "waiting": "waiting", "idle": "idle"}
_SOURCES: dict[str, Literal["new", "resume", "clear", "compact"]] = {
    "resume": "resume", "fork": "resume", "clear": "clear", "compact": "compact",
}  # fmt: skip
_WEIGHED_DOORS = ("tool-result", "tool-message", "prompt", "delivery")
_WEIGHED_ATTACHMENTS = ("queued_command", "teammate_mailbox", "file")


class ModLink:
    """Talks to the mod in the claude that we started. Each kind of message has a method named for it."""

    weighs_transcript = is_guarded = False

    def __init__(self, host: Host, setup: Setup, headless: bool) -> None:
        self.is_up = False
        self.session = ""
        self._host, self._setup, self._headless = host, setup, headless
        self._instance: str | None = None
        self._showing: dict[str, p.Order] = {}  # the gauge and the offer, for a mod that is loaded again
        self._live = LiveRows()
        self._answers: dict[tuple[str, int], bytes] = {}  # each empty until it is given
        self._waiting: list[a.Action] = []  # for the next request, since the mod cannot be called
        # What Claude Code last said of itself
        self._measured: p.Measured | None = None
        self._measured_at = 0
        self._seen_compacting_at: dict[str, int] = {}  # by model, where that is below what it reports
        self._state: e.ActivityState = "idle"
        self._may_have_dialog = False
        self._is_between_sessions = True
        self._message_is_queued = False
        self._failure = p.Failed("")
        self._has_recall = True
        self._thrashing = limits.Thrashing()
        # What we have asked of it
        self._asked_to_compact = self._let_fail = False

    def abilities(self) -> e.Abilities:
        hindrance, measured = self._hindrance(), self._measured
        return e.Abilities(
            "mod",
            self._headless,
            restart=not hindrance,
            hindrance=hindrance,
            compact=not (measured and measured.is_off_outright),
            keeps_unread=True,
            recall=self._has_recall,
            compact_mid_turn=bool(measured and (measured.auto_compact_threshold or measured.is_off_by_variable)),
            is_too_soon=self._thrashing.is_near,
            sees_refusals=not self._headless,
            note=True,
            ask_topic=True,
            skills=not self._headless,
            queued=self._message_is_queued,
        )

    def admits(self, envelope: p.Envelope) -> bool:
        """A teammate's claude inherits our plugin, and is in another session. A mod that was reloaded is in ours."""
        is_reloaded = bool(self.session) and envelope.session == self.session
        return self._instance in (None, envelope.instance) or is_reloaded

    def answer(self, envelope: p.Envelope) -> Script[bytes]:
        """The mod asks again when Esc has cancelled its call. What it sent counts once, and gets the same answer."""
        key = (envelope.instance, envelope.serial)
        if envelope.serial and key in self._answers:
            yield from wait_until(lambda: self._answers.get(key) != b"", self._setup.timeout)
            return self._answers.get(key) or b"{}"
        self._answers = dict([*self._answers.items(), (key, b"")][-_ANSWERS_KEPT:])
        given = b"{}"
        try:
            given = yield from self._answer(envelope)
        finally:
            self._answers[key] = given
        return given

    def _answer(self, envelope: p.Envelope) -> Script[bytes]:
        self._instance, answer = envelope.instance, p.Answer()
        for raw in envelope.events:
            try:
                message = p.MESSAGE.decode(raw)
                yield from getattr(self, f"_on_{message.tag}")(message, answer)
            except Exception as error:
                yield from self._emit(e.Fault.of(error), answer)
        self._put(answer, [])
        gauges = [order for order in answer.orders if order.do == "show"]
        answer.orders = gauges[-1:] + [order for order in answer.orders if order.do != "show"]
        self._showing |= {order.do: order for order in answer.orders if order.do in ("show", "offer")}
        hints = self._host.hints()
        answer.allowance, answer.timeout_ms = hints.safe_chars, self._setup.timeout * 1000
        answer.is_near_red = hints.safe_unseen_steps <= 1
        answer.quiet_below = hints.quiet_below if hints.steps >= _STEPS_TO_SETTLE else 0
        answer.measure = hints.steps < _STEPS_TO_SETTLE or abs(hints.tokens - self._measured_at) >= _MEASURE_EVERY
        return msgspec.json.encode(answer)

    def observe(self, records: list[Record], is_past: bool) -> list[e.Event]:
        usages = [record for record in records if isinstance(record, Usage)]
        if not usages:
            return []
        self._live.written_usage = usages[-1]
        return [e.Readings(self._live.late_usage())]

    def carry_out(self, actions: list[a.Action]) -> Script[None]:
        self._waiting += actions
        yield from ()

    # From the mod

    def _on_hello(self, message: p.Hello, answer: p.Answer) -> Script[None]:
        answer.is_guarded, answer.is_reloaded, self.is_up = self.is_guarded, bool(self.session), True
        answer.orders += self._showing.values()
        if not answer.is_reloaded:  # a mod that is loaded again is not shown the others
            self._host.start(_remember_guard(message.sees_guard))
        answer.users_task_list = self._setup.settings.variable("CLAUDE_CODE_TASK_LIST_ID") or ""
        answer.densest = DENSEST
        answer.tools = [p.ToolSpec(*tool) for tool in own_tools.TOOLS]
        answer.instructions, answer.lost_result = self._setup.policy.wording["compaction"], own_tools.FAILED
        if not self._headless:
            answer.commands = [p.CommandSpec(name, *about) for name, about in COMMANDS.items()]
            answer.lost_line = _LOST
        yield from self._emit(self._activity(), answer)
        yield from self._obey_data_rules(message.data_rules, answer)

    def _obey_data_rules(self, rules: list[str], answer: p.Answer) -> Script[None]:
        if why := managed.why_not_stored(rules):
            yield from self._emit(e.StorageForbidden(why, has_transcript=True), answer)

    def _on_unregistered(self, message: p.Unregistered, answer: p.Answer) -> Script[None]:
        self._has_recall = False
        yield from ()

    def _on_session(self, message: p.Session, answer: p.Answer) -> Script[None]:
        self.session, source = message.id, _SOURCES.get(message.source, "new")
        self._is_between_sessions = False
        if source != "compact":
            self._live = LiveRows()
        else:
            self._thrashing.compacted()
        self._live.forget_usage()
        self._live.moved_to(message.cwd)
        started = e.SessionStarted(message.id, message.transcript, message.root, source, message.by_user)
        yield from self._emit(started, answer)

    def _on_end(self, message: p.End, answer: p.Answer) -> Script[None]:
        self._is_between_sessions = True
        if message.reason not in ("clear", "resume"):
            self._instance = None  # Claude Code may be restarting itself
        yield from ()

    def _on_measured(self, message: p.Measured, answer: p.Answer) -> Script[None]:
        self._measured = message
        yield from self._obey_data_rules(message.data_rules, answer)
        yield from self._emit(self._limits(message), answer)
        if message.is_holding:
            self._live.forget_usage()
            yield from self._emit(e.ContextSize(max(message.tokens or 0, message.total_tokens)), answer)
        self._measured_at = self._host.hints().tokens
        yield from self._emit(self._activity(), answer)

    def _on_refreshed(self, message: p.Refreshed, answer: p.Answer) -> Script[None]:
        yield from self._read()

    def _on_state(self, message: p.State, answer: p.Answer) -> Script[None]:
        self._state, self._may_have_dialog = _STATES[message.status], False
        yield from self._emit(self._activity(), answer)

    def _on_dialog(self, message: p.Dialog, answer: p.Answer) -> Script[None]:
        self._may_have_dialog = self._state != "idle"
        yield from self._emit(self._activity(), answer)

    def _on_prompt(self, message: p.Prompt, answer: p.Answer) -> Script[None]:
        if OUR_COMMAND.fullmatch(message.text.strip()):
            return
        self._live.prompts.append(message.text)
        yield from self._read()
        yield from self._emit(e.Prompted(message.text, message.origin.kind in HUMAN_ORIGINS), answer, to_context=True)

    def _on_turn(self, message: p.Turn, answer: p.Answer) -> Script[None]:
        self._failure, self._message_is_queued = p.Failed(""), False
        yield from self._emit(e.TurnStarted(), answer)

    def _on_row(self, row: p.Row, answer: p.Answer) -> Script[None]:
        if row.door == "queue":
            self._message_is_queued = True
        else:
            yield from self._take_row(row, answer)

    def _take_row(self, row: p.Row, answer: p.Answer) -> Script[None]:
        if row.door in ("note", "hook-context") and _is_a_briefing(rows.text_of(row.message.content)):
            return
        if row.step and row.door == "tool-result":
            readings = self._live.add_reply(row.step) + self._live.usage(row.step, is_over=False)
            yield from self._emit(e.Readings(readings), answer)
        if row.step:
            yield from self._weigh(row, answer)
        yield from self._emit(e.Readings(self._live.add(row)), answer)

    def _weigh(self, row: p.Row, answer: p.Answer) -> Script[None]:
        for index, block in enumerate(row.message.content):
            is_result = block.get("type") == "tool_result"
            text = rows.text_of(block.get("content") if is_result else block)
            if not _may_be_spilled(row, text):
                continue
            before, body, after = around_report(text)
            for action in (yield from self._emit(e.Arriving(body), answer)):
                if isinstance(action, a.Replace):
                    answer.replaced[index] = block["content" if is_result else "text"] = before + action.text + after

    def _on_batch(self, message: p.Batch, answer: p.Answer) -> Script[None]:
        self._thrashing.steps += 1
        yield from self._end_step(message.step, "tool_use", answer, message.cwd)
        if not message.is_quiet:  # the message that brings a quiet one has the transcript read
            yield from self._read()
        if not (message.is_quiet or message.is_ending):  # a turn that the user's own hook ends is not ours to carry on
            yield from self._emit(e.BatchEnded(), answer, to_context=True)
        if not answer.stop:
            self._message_is_queued = False  # it goes in with the next request

    def _on_answered(self, message: p.Answered, answer: p.Answer) -> Script[None]:
        yield from self._end_step(message.step, "end_turn", answer)
        yield from self._read()
        yield from self._emit(e.Answered(), answer, to_context=True)

    def _end_step(self, step: p.Step, stop_reason: str, answer: p.Answer, cwd: str = "") -> Script[None]:
        if self._let_fail and self._measured:
            # The request went through, so that compaction met no refusal: it is where Claude Code really compacts.
            # Its own size is taken, since the gauge may have read low.
            size = step.tokens or self._host.hints().tokens
            self._seen_compacting_at[self._measured.model], self._let_fail = size, False
            yield from self._emit(self._limits(self._measured), answer)
        readings = self._live.add_reply(step, stop_reason) + self._live.usage(step, is_over=True)
        self._live.end_step()
        if cwd:
            self._live.moved_to(cwd)
        yield from self._emit(e.Readings(readings), answer)

    def _on_failed(self, message: p.Failed, answer: p.Answer) -> Script[None]:
        self._failure = message
        yield from ()

    def _on_complete(self, message: p.Complete, answer: p.Answer) -> Script[None]:
        step = message.step
        if (step.tokens or 0) + (step.output or 0) > self._host.hints().tokens:  # or it is an earlier reply's usage
            yield from self._emit(e.Readings(self._live.interrupted(step)), answer)
        self._live.end_step()
        self._thrashing = limits.Thrashing()
        yield from self._read()
        let_fail, self._let_fail = self._let_fail, False
        outcome = _OUTCOMES.get(message.reason, "error")
        words = f"{message.error} {self._failure.error}"
        if message.reason == "error":
            # A compaction that we let fail followed a refusal, whatever the words.
            refusal = refusals.read(words) or (refusals.Refusal("tokens") if let_fail else None)
            if refusal and refusal.of == "tokens":
                outcome = "too_long"
                yield from self._emit(e.RequestRefused(refusal.limit), answer)
            elif refusal:
                outcome = "too_large"
            elif self._failure.kind == "invalid_request" or "API Error: 400" in words:
                outcome = "rejected"
        yield from self._emit(e.TurnEnded(outcome), answer)

    def _on_compact(self, message: p.Compact, answer: p.Answer) -> Script[None]:
        if message.agent:
            first_words = message.context[0].text if message.context else ""
            last_call = next((each.results[-1] for each in reversed(message.context) if each.results), "")
            yield from self._replace_context(
                e.SubagentCompacting(message.agent, first_words, last_call), message, answer
            )
            return
        trigger: Literal["user", "auto", "ours", "ahead"] = "user"
        if message.trigger == "precompute":
            trigger = "ahead"
        elif self._asked_to_compact and message.trigger != "auto":  # ours arrives as the user's /compact would
            trigger, self._asked_to_compact = "ours", False
        elif message.trigger == "auto":
            trigger = "auto"
            if self._host.hints().falls_short:
                yield Pause(_DISK_LAG)  # a long thought, which only the transcript counts, may explain it
        yield from await_past(self._host)
        yield from self._read()
        yield from self._replace_context(e.CompactionStarting(trigger, replaceable=True), message, answer)
        self._let_fail = bool(answer.skip) and trigger == "auto"

    def _replace_context(self, event: e.Event, message: p.Compact, answer: p.Answer) -> Script[None]:
        for action in (yield from self._emit(event, answer)):
            if isinstance(action, a.ReplaceContext):
                answer.messages = messages.build(action.briefing, message.context)
                answer.repeats = reminders.in_place(action.briefing.reminders)
                answer.attached = messages.attached(action.briefing, answer.repeats)

    def _on_blocked(self, message: p.Blocked, answer: p.Answer) -> Script[None]:
        yield from self._emit(e.CompactionBlocked(), answer)

    def _on_tool(self, message: p.Tool, answer: p.Answer) -> Script[None]:
        yield from self._read()
        yield from self._emit(own_tools.asked(message.name, message.input, message.agent), answer)

    def _on_lapsed(self, message: p.Lapsed, answer: p.Answer) -> Script[None]:
        yield from self._emit(e.CacheLapsed(), answer)

    def _on_topic(self, message: p.Topic, answer: p.Answer) -> Script[None]:
        yield from self._emit(e.TopicJudged(message.id, message.label), answer)

    def _on_freed(self, message: p.Freed, answer: p.Answer) -> Script[None]:
        never_began, self._asked_to_compact = self._asked_to_compact, False
        yield from self._emit(e.ContextFreed(message.took and not never_began), answer)

    def _on_note(self, message: p.Note, answer: p.Answer) -> Script[None]:
        usage = rows.usage_of(message.usage)
        yield from self._emit(e.NoteArrived(message.text, usage.input + usage.output), answer)

    def _on_command(self, message: p.Command, answer: p.Answer) -> Script[None]:
        # Claude Code takes commands before it says that a session has started, which would undo what they did.
        yield from wait_until(lambda: not self._is_between_sessions, _SECONDS_FOR_SESSION)
        self._is_between_sessions = False  # if none has come, the next command does not wait again
        yield from self._read()
        yield from self._emit(e.Command(message.name, message.argument), answer)

    def _on_pressed(self, message: p.Pressed, answer: p.Answer) -> Script[None]:
        yield from self._on_command(p.Command("ctx", message.argument), answer)
        if answer.output:
            answer.orders.append(p.Order("notice", answer.output))

    def _on_woken(self, message: p.Woken, answer: p.Answer) -> Script[None]:
        yield from self._emit(e.TimerFired(), answer)

    def _read(self) -> Script[None]:
        yield ReadTranscript(self._live.take(), self._host.hints().wants_every_row)

    def _limits(self, measured: p.Measured) -> e.Limits:
        usable = measured.window - RECENT.refusal_reserve
        if measured.auto_compact_threshold:
            usable = limits.lowered(measured.auto_compact_threshold, measured.percent_override)
        usable = min(usable, self._seen_compacting_at.get(measured.model, usable))
        parts = {
            each.name: each.tokens for each in measured.categories if each.kind == "used" and each.id != "messages"
        }
        return e.Limits(usable, measured.window, measured.model, parts)

    def _activity(self) -> e.Activity:
        subagents = [
            e.Subagent(each.id, each.name, each.tokens, limits.compacts_at(each.window)) for each in self._live_agents()
        ]
        return e.Activity(self._state, len(subagents), subagents, self._may_have_dialog)

    def _live_agents(self) -> list[p.Agent]:
        agents = self._measured.agents if self._measured else []
        return [agent for agent in agents if agent.status not in ("completed", "failed", "killed")]

    def _hindrance(self) -> str:
        if self._headless:
            return "this is print mode"
        if any(agent.kind != "local_agent" for agent in self._live_agents()):
            return "teammates are active"
        if self._measured and any(surface != "terminal" for surface in self._measured.surfaces):
            return "Remote Control is active"
        return ""

    # To the mod

    def _emit(self, event: e.Event, answer: p.Answer, to_context: bool = False) -> Script[list[a.Action]]:
        """With `to_context`, the mod's handler can pass text on to the model's next step."""
        actions = yield event
        if to_context:
            answer.context += [action.text for action in actions if isinstance(action, a.Tell)]
            actions = [action for action in actions if not isinstance(action, a.Tell)]
        self._put(answer, actions)
        return actions

    def _put(self, answer: p.Answer, actions: list[a.Action]) -> None:
        waiting, self._waiting = self._waiting, []
        for action in (*waiting, *actions):
            match action:
                case a.CommandOutput() | a.ToolAnswer():
                    answer.output = action.text
                case a.StopTurn():
                    answer.stop, answer.fallback = action.reason, action.fallback
                case a.SkipCompaction():
                    answer.skip = action.reason
                case a.Compact():
                    self._asked_to_compact = True
                    answer.orders.append(p.Order("compact"))
                case a.CompactMidTurn() if self._measured:
                    answer.orders.append(orders.lowering(action.tokens, self._measured.window))
                case _:
                    answer.orders += orders.of(action)


def _remember_guard(is_there: bool) -> Script[None]:
    yield Run(lambda: managed.remember_guard(is_there))


def _is_a_briefing(text: str) -> bool:
    """The core has counted it."""
    return ours_in(text).startswith(BRIEFING) or parse_marker(ours_in(text)) is not None


def ours_in(rendering: str) -> str:
    """The start of what we wrote, which comes after the name of the hook or the plugin that it came by."""
    start = max(0, rendering.find(MARK, 0, 100))
    return rendering[start : start + 300]


def _may_be_spilled(row: p.Row, text: str) -> bool:
    """Results, reports, pastes and attached files: never Claude Code's own instructions, nor ours."""
    if row.message.type == "attachment":
        return row.message.name in _WEIGHED_ATTACHMENTS
    return row.door in _WEIGHED_DOORS and row.origin.name != PLUGIN and not text.startswith(MARK)
