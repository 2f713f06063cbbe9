"""Whether a skill or a command has hooks of its own, which last only for the session that loaded it."""

import os
import re
from contextlib import suppress
from pathlib import Path

from wrapclaude.claude.settings_file import claude_folder
from wrapclaude.claude.transcript.user_rows import SKILL_OPENING
from wrapclaude.model.entries import Instructions
from wrapclaude.system import files

_FRONT_MATTER = re.compile(r"\s*---\s*\n(.*?)\n---", re.S)


def has_hooks(loaded: Instructions, project: Path) -> bool:
    """The transcript does not say, so its file is read. A plugin's that cannot be found is taken to have some."""
    if loaded.kind == "rules":
        return False
    for path in _places(loaded, project):
        with suppress(OSError, ValueError), path.open(encoding="utf-8-sig", errors="replace") as file:
            front = _FRONT_MATTER.match(file.read(1 << 16))
            return bool(front and re.search(r"""^["']?hooks["']?\s*:""", front[1], re.M))
    return ":" in loaded.name


def _places(loaded: Instructions, project: Path) -> list[Path]:
    first_line = loaded.text.partition("\n")[0]
    if first_line.startswith(SKILL_OPENING):
        places = [Path(first_line.partition(": ")[2].strip()) / "SKILL.md"]
    else:
        folders = (project / ".claude", files.project_root(project) / ".claude", claude_folder())
        places = [folder / "commands" / f"{loaded.name.replace(':', '/')}.md" for folder in folders]
    return [path for path in places if os.path.isfile(path)]  # noqa: PTH113  (Path's own raises for a long name)
