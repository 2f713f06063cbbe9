"""Fitting a summary into its budget, by a stated order."""

from collections.abc import Iterable

from msgspec import Struct

# What gets room, first to last, and the most that each step may take of the whole budget.
# docs/handoff.md gives this order in words.
ORDER = [
    ("essential", 0.2),
    ("words", 0.45),
    ("paths", 0.3),
    ("urgent", 0.17),
    ("words", 1),
    ("paths", 1),
    ("essential", 1),
    ("plan", 0.13),
    ("state", 0.04),
    ("changes", 0.1),
    ("decisions", 0.08),
    ("failures", 0.06),
    ("exchanges", 0.1),
    ("findings", 0.06),
    ("old topic", 0.1),
    ("lines", 0.42),
    ("urgent", 1),
    ("pastes", 0.12),
    ("changes", 1),
    ("plan", 1),
    ("state", 0.05),
    ("decisions", 0.05),
    ("old topic", 1),
]
_CUT_NOTICE_CHARS = 60


class Item(Struct):
    """One entry, in a short form and perhaps longer ones, each named for the step that may give it room."""

    forms: dict[str, str]
    priority: float = 0  # within a step, the highest goes first
    under: str = ""  # a line that it shares with its neighbours
    shown: str = ""


class Section(Struct):
    title: str
    items: list[Item]
    counts_cuts: bool = True

    def render(self) -> str:
        if not self.items or not (self.counts_cuts or any(item.shown for item in self.items)):
            return ""
        lines, under = [f"## {self.title}"], ""
        for item in self.items:
            if item.shown:
                lines += [item.under] if item.under and item.under != under else []
                lines.append(item.shown)
                under = item.under
        cut = sum(not item.shown for item in self.items)
        if cut and self.counts_cuts:
            lines.append(f"({cut:,} more cut for room: see the archive.)")
        return "\n".join(lines) + "\n\n"


class Budget:
    def __init__(self, chars: int, sections: list[Section]) -> None:
        self.whole = chars
        self.left = chars - sum(len(each.title) + _CUT_NOTICE_CHARS for each in sections if each.items)
        self._headed: set[str] = set()

    def spend(self, step: str, share: float, items: Iterable[Item]) -> None:
        allowance = share * self.whole
        for item in sorted((item for item in items if step in item.forms), key=lambda item: -item.priority):
            form = item.forms[step]
            cost = len(form) - len(item.shown) + (not item.shown)
            if item.under not in self._headed:
                cost += len(item.under) + 1
            if len(form) > len(item.shown) and cost <= min(allowance, self.left):
                item.shown = form
                self._headed.add(item.under)
                allowance -= cost
                self.left -= cost
