"""The skills, commands, folder rules and plan in force. They are instructions, so they go exactly as they were."""

from wrapclaude.model import entries as en
from wrapclaude.model.history import History, Spoken
from wrapclaude.model.wording import Wording
from wrapclaude.text.quote import fenced, inline


def plan(latest: en.Plan | None, chars: int, wording: Wording) -> str:
    """Whole, as Claude Code's own compaction gives it. Empty if there is none in force, or no room for it."""
    if not latest or latest.state == "rejected" or not 0 < len(latest.text) <= chars:
        return ""
    template = wording.approved_plan if latest.state == "approved" else wording.draft_plan
    return template.format(turn=latest.turn, path=inline(latest.path, 400) or "no file", text=fenced(latest.text))


def instructions(history: History, chars: int, in_messages: list[Spoken], wording: Wording) -> tuple[list[str], int]:
    """Each whole or not at all, the latest first, within `chars`. One that has not been read yet always goes.

    Also gives the number of skills and commands that the model will have.
    """
    latest = {(each.kind, each.name): each for each in history.facts(en.Instructions)}
    carried = {entry.id for entry in in_messages if isinstance(entry, en.Instructions)}
    texts, left_out = [], []
    skills = sum(kind != "rules" for kind, _ in latest)
    for each in sorted(latest.values(), key=lambda each: -each.turn):
        name = f"{each.kind} {inline(each.name, 500)}"
        if each.id and each.id in carried:
            continue
        if each.turn < history.replied_at and len(each.text) > chars:
            left_out.append(f"{name} (turn {each.turn})")
            skills -= each.kind != "rules"
            continue
        if each.turn < history.replied_at:
            chars -= len(each.text)
        template = wording.rules_in_force if each.kind == "rules" else wording.skill_in_force
        texts.append(template.format(name=name, turn=each.turn, text=fenced(each.text)))
    if left_out:
        texts.insert(0, wording.instructions_left_out.format(names=", ".join(left_out)))
    return texts[::-1], skills
