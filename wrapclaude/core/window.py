"""What lasts for one context window."""

from dataclasses import dataclass, field
from typing import Literal

from wrapclaude.core.gauge import Gauge
from wrapclaude.core.plan import PlanAndContinue
from wrapclaude.core.scale import Passed


@dataclass
class Window:
    """All that ends when the context is freed. It is replaced whole, so nothing can be left over by mistake."""

    gauge: Gauge
    plan: PlanAndContinue
    passed: Passed = field(default_factory=Passed)
    notices_given: set[str] = field(default_factory=set)
    note_asked: bool = False
    offers_at_orange: bool = False
    has_lapsed: bool = False  # the prompt cache has, and the user has not declined a handoff
    restart_has_failed: bool = False  # so red is left to Claude Code's compaction
    paused: Literal["", "snoozed", "failed", "blocked"] = ""  # why there is to be no handoff
