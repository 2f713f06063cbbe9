"""What the user is told of a handoff, and can ask to see."""

from typing import NamedTuple

from wrapclaude.summary.render import Kept
from wrapclaude.text.numbers import plural, thousands


class Receipt(NamedTuple):
    """One handoff's briefing."""

    before: int  # tokens
    after: int
    kept: Kept
    shown: str  # all that the model was given, as text
    is_added: bool = False  # to Claude Code's own summary

    def line(self, archive: str) -> str:
        sizes = f"{thousands(self.before)} → {thousands(self.after)}" + " and Claude Code's summary" * self.is_added
        kept = self.kept
        counts = ((kept.prompts, "prompt"), (kept.pins, "pin"), (kept.skills, "skill"))
        names = [plural(count, name) for count, name in counts if count]
        if kept.steps:
            names.append(f"the last {plural(kept.steps, 'step')}" if kept.steps > 1 else "the last step")
        parts = [sizes, names and f"kept {', '.join(names)}", archive and f"saved in {archive}"]
        return " · ".join(part for part in parts if isinstance(part, str) and part)
