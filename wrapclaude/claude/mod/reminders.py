"""What Claude Code tells every context once, brought up to date. After a handoff it does so only a request late."""

import os
import re

from wrapclaude.model.briefing import Reminders

_DIRECTORY = re.compile(r"(?m)^ - Primary working directory: .*?(?= \(was .*\)$|$)")
_PLAN_FILE = re.compile(r"(?<=## Plan File Info:\n).*")
_PLAN_NOT_BEGUN = re.compile(r"No plan file exists yet\. You should create your plan at (.*) using the Write tool\.")


def in_place(reminders: Reminders) -> str:
    def plan_file(found: re.Match[str]) -> str:
        is_begun = os.path.exists(found[1])  # noqa: PTH110  (Path's own raises for a long name)
        return f"Your plan so far is in {found[1]}. Read it before you edit it." if is_begun else found[0]

    moves = _DIRECTORY.findall("\n".join(reminders.get("environment", ())))
    return _PLAN_NOT_BEGUN.sub(plan_file, _joined(reminders, moves[-1] if moves else ""))


def in_new_session(reminders: Reminders, directory: str) -> str:
    """Its shell starts in `directory`, and its plan file has another name."""
    text = _joined(reminders, f" - Primary working directory: {directory}")
    return _PLAN_FILE.sub("The plan file is named after your next step.", text)


def _joined(reminders: Reminders, directory_line: str) -> str:
    texts = []
    for kind, (first, *updates) in reminders.items():
        if kind == "environment":
            first = _DIRECTORY.sub(lambda _: directory_line, first)
            updates = [update for update in updates if not (_DIRECTORY.search(update) and update.count("\n") == 1)]
        texts += [first, *updates]
    return "\n\n".join(texts)
