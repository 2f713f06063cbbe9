"""The questions that wrapclaude puts to the user, and the /handoff and /ctx commands that answer them."""

import re
import time
from collections.abc import Callable
from typing import Literal

from wrapclaude.config.schema import Policy
from wrapclaude.context import events as e
from wrapclaude.context import records as r
from wrapclaude.context.marker import MARK
from wrapclaude.context.topics import Shift, Topics
from wrapclaude.handoff.desk import Desk
from wrapclaude.handoff.machine import Handoff, Wish
from wrapclaude.handoff.quoting import quoted, users
from wrapclaude.handoff.summary import TEMPLATES
from wrapclaude.terminal.keys import Keys
from wrapclaude.text import ends, plural

_PLAN = re.compile(r"<remaining-plan>(.*?)</remaining-plan>", re.S)
_MOST_PLAN_CHARS = 20_000
_PROMPTS_SHOWN = 2  # a fork offer that is passed over this many times goes away
CHOICES = ("summary", "snooze", "unsnooze", "handoff", "compact", "fork", "continue", "dismiss", "plan", "stay")
USAGE = f"/ctx takes nothing, or one of: {', '.join(CHOICES)}."


class Offers:
    def __init__(self, policy: Policy, desk: Desk, handoff: Handoff, link: e.Link, keys: Keys | None) -> None:
        self._policy, self._desk, self._handoff, self._link, self._keys = policy, desk, handoff, link, keys
        self._topics = Topics()
        self._showing: Literal["", "fork", "plan", "red"] = ""
        self._shift: Shift | None = None
        self._heard: Shift | None = None
        self._live_prompt = ""  # the latest: a shift further back, as in resumed history, is not news
        self._prompts_since = 0
        self._plan_asked_at: int | None = None
        self._planners: set[str] = set()
        self._plan = self._plan_prompt = ""
        self._plan_offered_at = 0.0

    @property
    def awaits_plan(self) -> bool:
        return self._plan_asked_at is not None

    def new_conversation(self) -> list[e.Action]:
        self._topics = Topics()
        return self._withdraw("fork")

    def new_window(self) -> list[e.Action]:
        self._plan_asked_at, self._plan, self._plan_prompt = None, "", ""
        return self._withdraw("plan", "red")

    def listen(self, record: r.Record) -> None:
        for shift in self._topics.add(record) if self._policy.fork_offer else ():
            self._heard = shift
        if self._plan_asked_at is None or record.turn <= self._plan_asked_at:
            return
        if isinstance(record, r.Call) and "subagent_type" in record.input:
            if (
                "plan"
                in f"{record.input['subagent_type']} {record.subject} {str(record.input.get('prompt'))[:300]}".lower()
            ):
                self._planners.add(f'"{record.subject}"')
        elif isinstance(record, r.Reply | r.Report):
            planner = (
                isinstance(record, r.Report) and record.from_agent and any(p in record.source for p in self._planners)
            )
            tagged = _PLAN.search(record.text) if planner or isinstance(record, r.Reply) else None
            self._plan = tagged[1].strip() if tagged else record.text if planner else self._plan

    def prompted(self, text: str) -> list[e.Action]:
        self._live_prompt = self._desk.clean(text).strip()
        self._prompts_since += 1
        actions = self._withdraw("plan", "red", *["fork"] * (self._prompts_since >= _PROMPTS_SHOWN))
        if self._policy.fork_offer and self._desk.conversation and not text.startswith("/"):
            turn = self._desk.conversation.reader.turn + 1
            self._heard = self._topics.peek(r.Said(turn, self._live_prompt))
        return actions + self._offer_fork()

    def ask_for_plan(self) -> str:
        if conversation := self._desk.conversation:
            conversation.catch_up(to_the_end=True)
            self._plan_asked_at = conversation.reader.turn
        return f"{MARK} {self._policy.wording['plan']} {TEMPLATES['plan_format']}"

    def review(self, turn_over: bool = False) -> list[e.Action]:
        """At the end of a batch or a turn: whatever has become worth asking."""
        if self._plan_asked_at is not None and self._desk.conversation:
            self._desk.conversation.catch_up(to_the_end=True)
            if self._plan:
                return self._offer_plan()
        if turn_over and self._policy.fork_offer and self._desk.conversation:
            self._desk.conversation.catch_up()
            self._heard = next(iter(self._topics.conclude()), self._heard)
        return self._offer_fork()

    def ask_at_red(self) -> list[e.Action]:
        if self._handoff.state != "asking" or self._showing == "red":
            return []
        choices = [("Hand off to new session", "handoff"), ("Compact in place", "compact"), ("Not now", "snooze")]
        return self._show("red", "The context is nearly full. Hand off now?", choices)

    def woken(self) -> list[e.Action]:
        """Nobody has answered the offer of the plan. If nobody is there, it just happens."""
        if self._showing != "plan" or (self._keys and self._keys.pressed_at > self._plan_offered_at):
            return []
        return self._start_plan()

    def command(self, name: str, argument: str, report: Callable[[], str]) -> list[e.Action]:
        if name == "handoff":
            goal = self._desk.clean(argument).strip()
            if goal and self._desk.conversation:
                self._desk.conversation.add_words(goal)
            return self._hand_off(
                Wish("asked", f"{MARK} " + TEMPLATES["goal"].format(goal=users(goal)) if goal else "")
            )
        match argument.strip().lower(), self._showing:
            case "", _:
                return [e.Output(report())]
            case "summary", _:
                return [e.Output(self._desk.briefing() or "There is nothing to summarise yet.")]
            case "handoff" | "compact" as how, _:
                return self._hand_off(Wish("asked", in_place=how == "compact"))
            case "snooze", _:
                done = e.Output(
                    "No handoff in this window. Claude Code compacts it when it is full. Undo: /ctx unsnooze"
                )
                return [done, *self._withdraw("red"), *self._handoff.decline()]
            case "unsnooze", _:
                self._handoff.given_up = False
                return [e.Output("Handoffs are on again.")]
            case "fork" | "continue" | "dismiss" as choice, "fork":
                return [*self._withdraw("fork"), *self._answer_fork(choice)]
            case "plan", "plan":
                return self._start_plan()
            case "stay", "plan":
                return [*self._withdraw("plan"), e.Output("Staying here. The plan is saved.")]
            case "fork" | "continue" | "dismiss" | "plan" | "stay", _:
                return [e.Output("That offer is not open.")]
        return [e.Output(USAGE)]

    def _hand_off(self, wish: Wish) -> list[e.Action]:
        when = [e.Output("Handing off after this step.")] if self._handoff.turn_running else []
        return [*self._withdraw("red", "plan"), *when, *self._handoff.request(wish)]

    def _offer_fork(self) -> list[e.Action]:
        shift, self._heard = self._heard, None
        if not shift or shift.prompt.text[:200] not in self._live_prompt or self._link.headless:
            return []
        if self._showing in ("plan", "red") or (self._shift and self._shift.prompt.text == shift.prompt.text):
            return []
        self._shift, self._prompts_since = shift, 0
        choices = [("Fork to new session", "fork"), ("Continue here", "continue"), ("Dismiss", "dismiss")]
        return self._show(
            "fork",
            f"You've been working on {shift.old} for ~{plural(shift.prompts, 'turn')}. Starting {shift.new}?",
            choices,
        )

    def _answer_fork(self, choice: str) -> list[e.Action]:
        conversation = self._desk.conversation
        assert conversation and self._shift
        if choice == "dismiss":
            self._topics.dismiss()
            return []
        conversation.catch_up(to_the_end=True)
        prompt = next(
            (s for s in reversed(conversation.ledger.facts(r.Said)) if s.text[:500] == self._shift.prompt.text[:500]),
            None,
        )
        if not prompt:
            return [e.Output("That request is no longer in the conversation.")]
        if choice == "fork":
            return self._hand_off(Wish("fork", fork_at=prompt.uuid))
        conversation.ledger.set_aside_before = prompt.turn
        return [e.Output("Continuing here. The earlier topic is the first to be cut from a summary.")]

    def _offer_plan(self) -> list[e.Action]:
        plan, self._plan, self._plan_asked_at = self._plan, "", None
        path = self._desk.keep_plan(plan)
        if not path:
            return []
        text = quoted(ends(plan, _MOST_PLAN_CHARS, str(path)))
        self._plan_prompt = f"{MARK} " + TEMPLATES["carry_out_plan"].format(path=path, plan=text)
        wait = self._policy.plan_wait
        if self._link.headless or not wait:
            return self._start_plan()
        self._plan_offered_at = time.monotonic()
        question = (
            f"The plan for the remaining work is saved. A new session starts on it in {wait} s, unless you press a key."
        )
        return [*self._show("plan", question, [("Start now", "plan"), ("Stay here", "stay")]), e.Wake(wait)]

    def _start_plan(self) -> list[e.Action]:
        return [*self._withdraw("plan"), *self._handoff.request(Wish("plan", self._plan_prompt))]

    def _show(self, kind: Literal["fork", "plan", "red"], text: str, choices: list[tuple[str, str]]) -> list[e.Action]:
        self._showing = kind
        return [e.Offer(text, choices)]

    def _withdraw(self, *kinds: str) -> list[e.Action]:
        if self._showing not in kinds:
            return []
        self._showing = ""
        return [e.Offer()]
