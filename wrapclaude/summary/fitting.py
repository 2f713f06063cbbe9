"""Fitting a summary's sections into their budget, by a stated order."""

from collections.abc import Iterable

from msgspec import Struct

# What gets room, first to last, and the most that each step may take of the whole budget.
# docs/handoff.md gives this order in words.
BEFORE_THE_STORY = [
    ("essential", 0.2),
    ("outward", 0.15),
    ("words", 0.4),
    ("paths", 0.3),
    ("words", 0.2),
    ("urgent", 0.1),
    ("request", 0.2),
    ("plan", 0.1),
    ("pastes", 0.15),
    ("changes", 0.05),
    ("state", 0.02),
    ("old topic", 0.03),
]
# If the whole story fits, these share what it leaves.
AFTER_THE_STORY = [
    (step, 1.0)
    for step in ("essential", "outward", "words", "paths", "urgent", "old topic", "changes", "state", "whole")
]
_CUT_NOTICE_CHARS = 50


class Item(Struct):
    """One entry, in a short form and perhaps longer ones, each named for the step that may give it room."""

    forms: dict[str, str]
    priority: float = 0  # within a step, the highest goes first
    under: str = ""  # a line that it shares with its neighbours
    shown: str = ""


class Section(Struct):
    """A heading, and its items in the order that they are shown in."""

    title: str
    items: list[Item]
    left_out: int = 0  # entries that were not made into items

    def render(self) -> str:
        if not self.items:
            return ""
        lines, under = [f"## {self.title}"], ""
        for item in self.items:
            if item.shown and item.under and item.under != under:
                lines.append(item.under)
            if item.shown:
                lines.append(item.shown)
                under = item.under
        if cut := self.left_out + sum(not item.shown for item in self.items):
            lines.append(f"({cut:,} more cut for room: see the archive.)")
        return "\n".join(lines) + "\n\n"


class Budget:
    """The characters that are left for some sections."""

    def __init__(self, chars: int, sections: list[Section]) -> None:
        self.left = chars - sum(len(each.title) + _CUT_NOTICE_CHARS for each in sections if each.items)
        self._whole = chars
        self._items = [item for section in sections for item in section.items]
        self._headed: set[str] = set()

    def spend(self, order: Iterable[tuple[str, float]]) -> None:
        for step, share in order:
            self._spend(step, share * self._whole)

    def _spend(self, step: str, allowance: float) -> None:
        for item in sorted((item for item in self._items if step in item.forms), key=lambda item: -item.priority):
            form = item.forms[step]
            cost = len(form) - len(item.shown) if item.shown else len(form) + 1
            if item.under not in self._headed:
                cost += len(item.under) + 1
            if len(form) > len(item.shown) and cost <= min(allowance, self.left):
                item.shown = form
                self._headed.add(item.under)
                allowance -= cost
                self.left -= cost
