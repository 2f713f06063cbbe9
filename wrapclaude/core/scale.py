"""Where the policy's thresholds lie in a window, and which of them the gauge has passed."""

import math
from typing import Literal, NamedTuple

from wrapclaude.model.policy import MOST_STANDING_CHARS, Hook, Policy, Threshold
from wrapclaude.summary.render import Room

_NOTE_LEAD = 0.1  # of red: about thirty steps, so the note is there in time and still fresh
# Of the room that a handoff frees: the summary, the story and the tail together; and the standing instructions.
_BRIEFING_SHARE, _STANDING_SHARE = 0.25, 0.1
_SUMMARY_SHARE = 0.6  # of the briefing, where it shares that with a tail
_EARLY_SHARE, _LEAST_EARLY_TOKENS = 1 / 3, 8000  # of the conversation, in a handoff that is asked for before red
_BURST_MARGIN = 0.04  # of the usable context, for the estimate's error and for what stands in for spilled results
LEAST_ROOM = 6000  # between the baseline and red; with less, a handoff would be followed by the next at once
CHARS_PER_TOKEN = 2.5


class Trigger(NamedTuple):
    """Something that happens once in a window, when the context reaches a size."""

    tokens: int
    kind: Literal["yellow", "orange", "hook", "plan", "note"]
    hook: Hook | None = None
    threshold: Threshold | None = None


class Scale:
    """The policy in tokens, for one model and one usable context."""

    def __init__(self, policy: Policy, usable: int, model: str) -> None:
        self.usable = usable
        given = {level: at.tokens(usable) for level, at in policy.thresholds_for(model).items()}
        self.red = min(given["red"], usable)
        # What the gauge counts up to. With red in tokens, a share of the usable context would say nothing of red.
        self.full = usable if policy.thresholds_for(model)["red"].percent else self.red
        # A warning that lies at or past the next level makes way for it.
        self.orange = given["orange"] if given["orange"] < self.red else self.red * 85 // 100
        self.yellow = given["yellow"] if given["yellow"] < self.orange else self.orange * 3 // 4
        triggers = [Trigger(self.yellow, "yellow"), Trigger(self.orange, "orange")]
        for hook in policy.hooks:
            thresholds = [hook.at] if hook.at else policy.hook_thresholds
            triggers += [Trigger(at.tokens(usable), "hook", hook, at) for at in thresholds]
        if policy.plan_at:
            triggers.append(Trigger(policy.plan_at.tokens(usable), "plan"))
        if policy.note and policy.strategy != "off":
            triggers.append(Trigger(round(self.red * (1 - _NOTE_LEAD)), "note"))
        self.triggers = sorted(dict.fromkeys(triggers), key=lambda trigger: trigger.tokens)
        self._policy = policy

    def level(self, tokens: int) -> str:
        levels = (("red", self.red), ("orange", self.orange), ("yellow", self.yellow))
        return next((name for name, start in levels if tokens >= start), "green")

    def percent(self, tokens: int) -> float:
        return 100 * tokens / self.usable

    def steps_to_red(self, tokens: int, growth: float) -> int | None:
        return max(0, int((self.red - tokens) / growth)) if growth else None

    def leaves_room(self, baseline: int) -> bool:
        return self.red - baseline >= LEAST_ROOM

    def briefing_room(self, baseline: int, unread: int, chars_per_token: float, in_use: float = math.inf) -> Room:
        freed = max(0, self.red - baseline)
        briefing = min(freed * _BRIEFING_SHARE, max(in_use * _EARLY_SHARE, _LEAST_EARLY_TOKENS))
        summary = min(
            self._policy.summary_chars / chars_per_token, briefing * (_SUMMARY_SHARE if self._policy.tail else 1)
        )
        standing = min(MOST_STANDING_CHARS / chars_per_token, freed * _STANDING_SHARE)
        for_unread = max(0, self.usable * (1 - _BURST_MARGIN) - baseline - summary - standing)
        return Room(
            summary_chars=max(2000, round(summary * chars_per_token)),
            tail_tokens=int(max(0, min(self._policy.tail, briefing - summary, for_unread - unread))),
            unread_tokens=int(for_unread),
            standing_chars=max(1, int(standing * chars_per_token)),
            chars_per_token=chars_per_token,
        )

    def room(self, tokens: int, unread: int, baseline: int, ceiling: float) -> int:
        """How much more fits: in this window, or else in the next, if this one stays below `ceiling` meanwhile."""
        here = int(self.usable * (1 - _BURST_MARGIN)) - tokens
        there = self.briefing_room(baseline, unread, CHARS_PER_TOKEN).unread_tokens - unread
        return max(0, here, int(min(there, ceiling - tokens)))


class Passed:
    """The triggers that have had their one turn in a window."""

    def __init__(self) -> None:
        self._passed: set[Trigger] = set()

    def take_next(self, scale: Scale, tokens: int, but: str = "") -> Trigger | None:
        """The lowest that has been reached and not taken yet, other than of the kind `but`."""
        for trigger in scale.triggers:
            if tokens >= trigger.tokens and trigger.kind != but and _identity(trigger) not in self._passed:
                self._passed.add(_identity(trigger))
                return trigger
        return None

    def next_at(self, scale: Scale) -> int:
        """The lowest that has not been taken yet, or red."""
        return min([scale.red, *(each.tokens for each in scale.triggers if _identity(each) not in self._passed)])

    def skip_hooks_below(self, scale: Scale, tokens: int) -> None:
        self._passed |= {_identity(each) for each in scale.triggers if each.kind == "hook" and tokens >= each.tokens}

    def fall_to(self, scale: Scale, tokens: int) -> None:
        """The context has shrunk, so those above it may come again."""
        self._passed &= {_identity(trigger) for trigger in scale.triggers if tokens >= trigger.tokens}


def _identity(trigger: Trigger) -> Trigger:
    """A trigger is known by what it is, not by where it lies: the usable context can move."""
    return trigger._replace(tokens=0)
