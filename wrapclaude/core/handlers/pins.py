"""Pins: the user's words that go through every handoff, fork and resume exactly as they were typed."""

from wrapclaude.core.state import State
from wrapclaude.model.actions import CommandOutput, Outputs, Tell
from wrapclaude.model.effects import StorePins
from wrapclaude.model.marker import MARK
from wrapclaude.summary.sections import pinned
from wrapclaude.text.printable import printable
from wrapclaude.text.quote import users

MOST_CHARS = 8000  # of all the pins together


def pin(state: State, text: str) -> Outputs:
    pins = state.conversation.pins
    if not text:
        return listed(state, "")
    if text in pins:
        return [CommandOutput(f"That is pin {pins.index(text) + 1} already.")]
    if (total := len(text) + sum(map(len, pins))) > MOST_CHARS:
        too_much = f"Not pinned: that would make {total:,} characters of pins, and the limit is {MOST_CHARS:,}."
        return [CommandOutput(f"{too_much} Put long text in a file and pin its path.")]
    pins.append(text)
    return _changed(state, state.wording.pin_added, [text], f"Pinned. To remove it: /ctx unpin {len(pins)}")


def listed(state: State, _: str) -> Outputs:
    lines = [f"{number}. {printable(text)}" for number, text in enumerate(state.conversation.pins, 1)]
    return [CommandOutput("\n".join(lines) or "Nothing is pinned. To pin something: /ctx pin TEXT")]


def unpin(state: State, which: str) -> Outputs:
    pins = state.conversation.pins
    removed = [text for number, text in enumerate(pins, 1) if which.lower() in (str(number), "all") or which == text]
    if not removed:
        return [CommandOutput("/ctx unpin takes a number from /ctx pins, or all.")] if pins else listed(state, "")
    state.conversation.pins = [text for text in pins if text not in removed]
    return _changed(state, state.wording.pin_removed, removed, "Unpinned.")


def tell_again(state: State) -> None:
    """After a summary of Claude Code's alone, which need not have kept them."""
    if state.conversation.pins:
        state.conversation.for_model.append(Tell(f"{MARK} {pinned(state.conversation.pins)}"))


def _changed(state: State, wording: str, texts: list[str], done: str) -> Outputs:
    told = wording.format(text="\n\n".join(map(users, texts)))
    state.conversation.for_model.append(Tell(f"{MARK} {told}"))
    return [StorePins(list(state.conversation.pins)), CommandOutput(done)]
