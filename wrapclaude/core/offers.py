"""The questions about a handoff that may be open. The first choice takes an offer, and the last declines it."""

from wrapclaude.model.actions import Offer
from wrapclaude.text.numbers import thousands


def at_red(can_compact: bool) -> Offer:
    in_place = [("Compact in place", "compact")] if can_compact else []
    choices = [("Hand off to new session", "handoff"), *in_place, ("Not now", "snooze")]
    return Offer("red", "The context is nearly full. Hand off now?", choices)


def at_orange(in_place: bool) -> Offer:
    return Offer("orange", "This may be a good point to hand off.", _now_or_later(in_place))


def at_cold_cache(tokens: int, in_place: bool) -> Offer:
    told = (
        f"The prompt cache has lapsed, so your next prompt re-reads {thousands(tokens)} tokens. A handoff shrinks that."
    )
    return Offer("cold", told, _now_or_later(in_place))


def _now_or_later(in_place: bool) -> list[tuple[str, str]]:
    return [("Hand off now" if in_place else "Hand off to new session", "go"), ("Not now", "no")]
