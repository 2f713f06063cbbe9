"""Trust in a project's files: given for exact commands and the scripts that they name, and for nothing else."""

import json
import os
import re
import shlex
from pathlib import Path
from typing import Any, NamedTuple
lazy import hashlib  # most projects ask for no trust, so kept off the path to launch

from wrapclaude.config.schema import HOOKS_KEY
from wrapclaude.model.policy import Hook
from wrapclaude.system import files

FORMAT = 1
_PROJECT_VARIABLE = re.compile(r"\$\{?(?:env:)?(?:CLAUDE_PROJECT_DIR|PWD)\}?|%CLAUDE_PROJECT_DIR%")


class Claims(NamedTuple):
    """What a project's files ask for that needs trust."""

    folder: Path
    asked: list[tuple[str, str, Any]]  # file, key, value

    def scripts(self) -> list[Path]:
        hooks = [hook for _, key, value in self.asked if key == HOOKS_KEY for hook in value]
        return sorted({path for hook in hooks for path in self._named_by(hook)})

    def trusted(self) -> bool:
        try:
            return self._record().read_bytes() == self._fingerprint()
        except OSError:
            return False

    def grant(self) -> None:
        files.write(self._record(), self._fingerprint())

    def revoke(self) -> None:
        self._record().unlink(missing_ok=True)

    def _record(self) -> Path:
        return files.state_folder("trust") / f"{_digest(os.fsencode(self.folder.resolve()))}.json"

    def _fingerprint(self) -> bytes:
        scripts = [_digest(os.fsencode(path) + path.read_bytes()) for path in self.scripts()]
        content = json.dumps([[(key, value) for _, key, value in self.asked], scripts]).encode()
        return json.dumps({"format": FORMAT, "digest": _digest(content)}).encode()

    def _named_by(self, hook: Hook) -> list[Path]:
        """Every file that a word of the command could name. What it writes to is left out, since that changes."""
        command = re.sub(r">>?\s*(\"[^\"]*\"|'[^']*'|[^\s;&|])+", " ", hook.command)
        words = [*(hook.args or ()), *re.split(r"""[\s;&|<()=`"']+""", command), command]
        words += re.findall(r'"([^"]+)"', command) + re.findall(r"'([^']+)'", command)
        try:
            words += shlex.split(command)
        except ValueError:  # not quoted as sh would have it, but it may be meant for PowerShell
            words += command.split()
        names = {_PROJECT_VARIABLE.sub(".", word).lstrip() for word in words if word}
        names |= {name.lstrip("/") for name in names}  # what follows a quoted "$CLAUDE_PROJECT_DIR"
        names |= {name.replace(".", "/") + end for name in names for end in (".py", "/__main__.py")}  # python -m
        folders = [self.folder, *(self.folder / name for name in names if os.path.isdir(self.folder / name))]  # noqa: PTH112
        inside = files.project_root(self.folder).absolute()
        paths = (Path(os.path.normpath(folder / name)) for folder in folders for name in names)
        return [path for path in paths if path.is_relative_to(inside) and os.path.isfile(path)]  # noqa: PTH113


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
