"""The mod link: what mod/hooks/register.js sends becomes events, and actions become its answer."""

import re
from collections import deque
from datetime import UTC, datetime
from typing import Any

import msgspec

from wrapclaude import PLUGIN
from wrapclaude.claude import rows
from wrapclaude.claude.limits import REFUSAL_RESERVE
from wrapclaude.claude.speakers import HUMAN_ORIGINS, OUR_COMMAND, around_report
from wrapclaude.claude.transcript import refusal
from wrapclaude.context import events as e
from wrapclaude.context import records as r
from wrapclaude.context.gauge import MESSAGES, REPLIES
from wrapclaude.context.marker import BRIEFING, MARK
from wrapclaude.supervisor import Supervisor

Message = dict[str, Any]
_MEASURE_EVERY = 3000  # tokens of growth. The usable context can move, and asking for it takes a few milliseconds.
_COMMANDS = [
    {
        "name": "ctx",
        "description": "Show the context gauge, or answer wrapclaude's offer",
        "argumentHint": "[summary|snooze|fork|…]",
        "immediate": True,
    },
    {"name": "handoff", "description": "Hand off to a new session now", "argumentHint": "[goal]", "immediate": True},
]
_LOST = (
    "The link to wrapclaude is lost, so there is no gauge and no handoff. Claude Code's own compaction still applies."
)
_OUTCOMES: dict[str, e.Outcome] = {"answer": "ended", "aborted": "aborted"}
_SLASH_COMMAND = re.compile(r"/[\w:-]+(?:\s|$)")
_STATES = {"busy": "working", "waiting": "waiting", "idle": "idle"}
_WEIGHED_DOORS = ("tool-result", "tool-message", "prompt", "delivery", "attachment")


class ModLink:
    def __init__(self, supervisor: Supervisor, headless: bool) -> None:
        self.is_up = False
        self._supervisor = supervisor
        self._instance: str | None = None
        self._answer: Message = {}
        self._event = ""
        self._headless = headless
        self._compacts = self._ours_is_due = self._request_failed = self._queued = self._let_fail = False
        self._hindrance = self._cwd = self._failure = self._summary = ""
        self._window = self._agents = self._measured_at = self._replies = 0
        self._state: Any = "idle"
        self._prompts: deque[str] = deque(maxlen=50)

    def abilities(self) -> e.Abilities:
        hindrance = "this is print mode" if self._headless else self._hindrance
        return e.Abilities(
            restart=not hindrance, compact=True, squeeze=self._compacts, note=True, skills=not self._headless,
            queued=self._queued, hindrance=hindrance,
        )  # fmt: skip

    def answer(self, message: Message) -> bytes | None:
        # The address is in claude's environment, which a claude run from inside the session inherits.
        self._instance = self._instance or message["instance"]
        if message["instance"] != self._instance:
            return None
        self._answer = {"actions": [], "context": []}
        for event in message["events"]:
            self._event = event["type"]
            getattr(self, f"_on_{self._event}")(event)
        meter = self._supervisor.meter
        self._answer["allowance"] = meter.safe_chars()
        self._answer["measure"] = meter.gauge.steps < 3 or abs(meter.gauge.tokens - self._measured_at) >= _MEASURE_EVERY
        return msgspec.json.encode(self._answer)

    def _emit(self, event: e.Event) -> list[e.Action]:
        actions = self._supervisor.handle(event)
        for action in actions:
            self._carry_out(action)
        return actions

    def _carry_out(self, action: e.Action) -> None:
        answer, sent = self._answer, msgspec.to_builtins(action)
        match action:
            case e.Replace():
                return
            case e.Output(text=text):
                if self._event == "command":
                    answer["output"] = text
                    return
                sent["do"] = "notice"
            case e.Tell() if self._event in ("batch", "answered", "prompt"):
                answer["context"].append(action.text)
                return
            case e.Tell() | e.Brief():
                sent["do"] = "append"
            case e.Summarise():
                answer |= {"summary": action.summary, "instructions": action.instructions}
                self._summary = action.summary
                return
            case e.Restart():
                self._summary = action.seed
            case e.Stop():
                answer["stop"] = action.reason
            case e.Compact():
                self._ours_is_due = True
            case e.Squeeze():
                # Well below where the context is, and so above where a subagent's is likely to be.
                sent["percent"] = str(max(1, 80 * action.tokens // self._window))
            case e.Offer():
                sent["hint"] = "click, or type /ctx " + "|".join(argument for _, argument in action.choices)
        answer["actions"].append(sent)

    def _on_hello(self, event: Message) -> None:
        self.is_up = True
        if not self._headless:
            self._answer |= {"commands": _COMMANDS, "lostLine": _LOST}

    def _on_session(self, event: Message) -> None:
        source: Any = {"startup": "new", "fork": "resume"}.get(event["source"], event["source"])
        self._cwd = event["cwd"]
        self._emit(e.SessionStarted(event["session_id"], event["transcript_path"], event["root"], source))
        if self._summary:  # a mod is not always shown the rows that it adds itself, so they are counted here
            self._emit(r.Entered(0, "the summary", self._summary))
            self._summary = ""

    def _on_end(self, event: Message) -> None:
        if event["reason"] not in ("clear", "resume"):
            self._instance = None  # Claude Code may be restarting itself

    def _on_measured(self, event: Message) -> None:
        threshold, self._window = event.get("autoCompactThreshold"), event["window"]
        self._compacts = threshold is not None
        fixed = {
            c["name"]: c["tokens"] for c in event["categories"] if c["kind"] == "used" and c.get("id") != "messages"
        }
        self._emit(e.Limits(threshold or self._window - REFUSAL_RESERVE, self._window, event["model"], fixed))
        if event["isHolding"]:
            self._emit(e.Holding(max(event.get("tokens") or 0, event["totalTokens"])))
        live = [agent for agent in event["agents"] if agent["status"] not in ("completed", "failed", "killed")]
        self._agents, self._measured_at = len(live), self._supervisor.meter.gauge.tokens
        teammates = any(agent["kind"] != "local_agent" for agent in live)
        remote = any(surface != "terminal" for surface in event["surfaces"])
        self._hindrance = "teammates are active" if teammates else "Remote Control is active" if remote else ""
        self._emit(e.Activity(self._state, self._agents))

    def _on_refreshed(self, event: Message) -> None:
        """It only brings the events before it."""

    def _on_state(self, event: Message) -> None:
        self._state = _STATES[event["status"]]
        self._emit(e.Activity(self._state, self._agents))

    def _on_prompt(self, event: Message) -> None:
        if OUR_COMMAND.fullmatch(event["text"].strip()):
            return
        self._prompts.append(event["text"])
        self._emit(e.Prompted(event["text"], event["origin"]["kind"] in HUMAN_ORIGINS))

    def _on_turn(self, event: Message) -> None:
        self._failure = ""
        self._emit(e.TurnStarted())

    def _on_sent(self, event: Message) -> None:
        self._queued = self._request_failed = False
        self._replies += 1
        self._emit(r.Sent(0))

    def _on_usage(self, event: Message) -> None:
        self._request_failed = not event.get("usage")
        if not self._request_failed:
            self._emit(rows.usage_of(0, event["usage"], ""))

    def _on_row(self, event: Message) -> None:
        message, origin = event["message"], event["origin"]
        if event["door"] == "note" and rows.text_of(message["content"]).startswith(BRIEFING):
            return
        if event["door"] == "queue":
            self._queued = True
            return
        kinds = {"assistant": REPLIES, "attachment": rows.attachment_kind(message.get("name"))}
        kind = kinds.get(message["type"]) or origin.get("tool") or MESSAGES
        for index, block in enumerate(message["content"]):
            entered = rows.weight_of(0, block, kind)
            if event.get("isHeld") and _may_be_spilled(event, entered.text):
                before, body, after = around_report(entered.text)
                for action in self._emit(e.Arriving(body)):
                    if isinstance(action, e.Replace):
                        self._answer.setdefault("replaced", {})[str(index)] = entered.text = (
                            before + action.text + after
                        )
                        block["content" if block["type"] == "tool_result" else "text"] = entered.text
            self._emit(entered)
        if row := self._as_written(event):
            self._emit(e.Row(row))

    def _as_written(self, event: Message) -> Message | None:
        """The row as Claude Code will write it in the transcript, as far as a summary needs."""
        message, origin = event["message"], event["origin"]
        row = {"type": message["type"], "uuid": event["uuid"], "timestamp": datetime.now(UTC).isoformat()}
        speaker = origin if event["door"] in ("prompt", "delivery") or origin.get("name") == PLUGIN else {}
        if event["door"] == "prompt" and _SLASH_COMMAND.match(rows.text_of(message["content"])):
            return None  # it is written in another form
        if message["type"] in ("user", "assistant"):
            body = {"id": f"reply {self._replies}", "content": message["content"], "model": origin.get("model")}
            return row | {"message": body, "origin": speaker, "isMeta": message.get("isMeta")}
        if message.get("name") != "queued_command":
            return None
        text = rows.text_of(message["content"])
        prompt = next((prompt for prompt in reversed(self._prompts) if prompt in text), None)
        unwrapped = text.removeprefix("<system-reminder>").strip().removesuffix("</system-reminder>")
        return row | {"attachment": {"type": "queued_command", "prompt": prompt or unwrapped, "origin": origin}}

    def _on_batch(self, event: Message) -> None:
        if event["cwd"] != self._cwd:
            self._cwd = event["cwd"]
            self._emit(e.Row({"type": "place", "uuid": f"place {self._replies}", "cwd": self._cwd}))
        if not event["isEnding"]:  # a turn that the user's own hook ends is not ours to carry on
            self._emit(e.BatchEnded())

    def _on_answered(self, event: Message) -> None:
        self._emit(e.Answered())

    def _on_failed(self, event: Message) -> None:
        self._failure = f"{event.get('last_assistant_message')} {event.get('error_details')}"

    def _on_complete(self, event: Message) -> None:
        words = f"{event['answer']} {self._failure}"
        let_fail, self._let_fail = self._let_fail, False
        if event["reason"] == "error" and (let_fail or "prompt is too long" in words.lower()):
            self._emit(refusal(0, words))
            self._emit(e.TurnEnded("too_long"))
        else:
            self._emit(e.TurnEnded(_OUTCOMES.get(event["reason"], "error")))

    def _on_compact(self, event: Message) -> None:
        if event["trigger"] == "precompute":  # ahead of time, and ours takes none
            self._answer["skip"] = "wrapclaude summarises" if self._supervisor.handoff.willing else ""
            self._answer["instructions"] = self._supervisor.policy.wording["compaction"]
            return
        by_user = event["trigger"] != "auto" and not self._ours_is_due
        self._ours_is_due = False
        if event["trigger"] == "auto" and self._request_failed and self._supervisor.meter.falls_short:
            # Claude Code keeps the refusal, and the limit in it, to itself unless it is let fail. The rescue follows.
            if self._supervisor.handoff.willing and not self._headless:
                self._answer["skip"], self._let_fail = "wrapclaude is handing off", True
                return
            self._emit(r.Refused(0, 0))
        self._emit(e.Compacting(by_user, replaceable=True))

    def _on_shed(self, event: Message) -> None:
        never_asked, self._ours_is_due, self._summary = self._ours_is_due, False, ""
        self._emit(e.Shed(event["took"] and not never_asked))

    def _on_note(self, event: Message) -> None:
        usage = rows.usage_of(0, event["usage"], "")
        self._emit(e.NoteArrived(event["text"], usage.input + usage.output))

    def _on_command(self, event: Message) -> None:
        self._emit(e.Command(event["name"], event["argument"]))

    def _on_pressed(self, event: Message) -> None:
        self._emit(e.Command("ctx", event["argument"]))

    def _on_woken(self, event: Message) -> None:
        self._emit(e.Woken())


def _may_be_spilled(event: Message, text: str) -> bool:
    """Results, reports, pastes and attached files: never Claude Code's own instructions, nor ours."""
    if event["door"] == "attachment":
        return event["message"].get("name") in ("queued_command", "teammate_mailbox", "file")
    return event["door"] in _WEIGHED_DOORS and event["origin"].get("name") != PLUGIN and not text.startswith(MARK)
