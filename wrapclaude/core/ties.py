"""What Claude Code binds to a session or a turn, and a new session would lose."""

from wrapclaude.model import entries as en
from wrapclaude.model.events import Abilities
from wrapclaude.model.history import History
from wrapclaude.summary.facts import latest_plan
from wrapclaude.summary.sections import is_a_rule
from wrapclaude.text.quote import inline


def of(history: History, can: Abilities) -> list[str]:
    """Each in a few words, for the user and for the model."""
    held = [tie for tie in history.ties.values() if tie.holds]
    names = [f"the hooks of {inline(tie.name, 60)}" for tie in held if tie.kind == "guard"]
    if any(tie.kind == "goal" for tie in held):
        names.append("the /goal")
    if any(tie.kind == "grant" for tie in held) and history.over_at < history.replied_at:
        names.append("the permissions that a skill gave this turn")
    if can.restart_is_relaunch:
        names += [f"the state of the MCP server {inline(tie.name, 60)}" for tie in held if tie.kind == "server"]
    plan = latest_plan(history)
    if plan and plan.state != "approved" and "plan_mode" in history.reminders:
        names.append("the plan file")
    # The classifier reads only the user's own messages, and a seed cannot be one.
    if "auto_mode" in history.reminders and any(map(is_a_rule, history.prompts())):
        names.append("auto mode's knowledge of the user's rules")
    if history.queued or can.queued:
        names.append("queued input")
    if any(en.media_of(entry) for entry in history.unread()):
        names.append("an image that Claude has not seen")
    return names
