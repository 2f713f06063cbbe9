"""The first line of a summary, by which a session's transcript names its predecessor. A stored format."""

import re

from wrapclaude import PLUGIN
from wrapclaude.model.entries import Seed

MARK = f"[{PLUGIN}]"  # all that we put into a conversation starts with this
BRIEFING = f"{MARK} Briefing"  # how a summary starts when it stays in its session, and each later part of one
STOPPING = f"{PLUGIN} is"  # how each of our reasons for stopping a turn starts
_MARKER = re.compile(
    re.escape(MARK) + r" Handoff \(format 1\) from session ([\w-]+), after turn (\d{1,9})(?:, forked at ([\w-]+))?\."
)


def marker(seed: Seed) -> str:
    fork = f", forked at {seed.fork_at}" if seed.fork_at else ""
    return f"{MARK} Handoff (format 1) from session {seed.previous}, after turn {seed.turn}{fork}."


def parse_marker(text: str) -> Seed | None:
    found = _MARKER.match(text)
    return Seed(int(found[2]), found[1], found[3] or "") if found else None
