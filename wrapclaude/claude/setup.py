"""What is prepared before claude starts: which link it gets, the sockets, and the plugins that point to them."""

import json
import math
import os
import shlex
import shutil
import socket
import sys
import tempfile
import zlib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, NamedTuple

from wrapclaude import PLUGIN, files
from wrapclaude.claude.arguments import Arguments
from wrapclaude.claude.program import FIRST_WITH_MODS, OLDEST, Program, Version
from wrapclaude.claude.settings import Settings, is_on
from wrapclaude.config.schema import Policy
from wrapclaude.processes import in_shell

SECRET_HEADER = "x-wrapclaude"
PART_CHARS = 9500  # Claude Code cuts a hook's output at 10,000
PATIENCE = 20  # seconds for which claude waits for an answer of ours
_HERE = Path(__file__).parent
_MOD_FILES = (".claude-plugin/plugin.json", "hooks/hooks.json", "hooks/register.js")
# One event that a version does not know makes it drop the whole plugin, so older ones get only 2.1.63's.
_OLD_EVENTS = (
    "UserPromptSubmit",
    "PostToolUse",
    "PostToolUseFailure",
    "PermissionRequest",
    "Stop",
    "SubagentStart",
    "SubagentStop",
    "SessionEnd",
)
_NEW_EVENTS = ("PostToolBatch", "StopFailure", "Interrupt")
_COMMANDS = {"ctx": "Show the context gauge, or answer wrapclaude's offer", "handoff": "Hand off to a new session now"}


class Choice(NamedTuple):
    link: Literal["mod", "hooks", "none"]
    why: str


def choose(
    policy: Policy, arguments: Arguments, settings: Settings, program: Program, version: Version | None
) -> Choice:
    if program.is_windows_from_wsl:
        return Choice(
            "none", f"{program.path} is the Windows build. Install Claude Code in WSL, or wrapclaude in Windows"
        )
    for flag in ("--bare", "--safe-mode", "--no-session-persistence"):
        if arguments.has(flag):
            return Choice("none", f"{flag} was given")
    if is_on(settings.variable("CLAUDE_CODE_SIMPLE")):
        return Choice("none", "CLAUDE_CODE_SIMPLE is set")
    if settings.get("disableAllHooks") is True:
        return Choice("none", "disableAllHooks is set")
    for key in ("disableSideloadFlags", "allowManagedHooksOnly"):
        if settings.managed.get(key) is True:
            return Choice("none", f"managed settings set {key}")
    if version and version < OLDEST:
        return Choice("none", f"Claude Code {dotted(version)} is older than {dotted(OLDEST)}")
    if policy.link == "hooks":
        return Choice("hooks", "the policy says `link: hooks`")
    if settings.managed.get("allowManagedModsOnly") is True:
        return Choice("hooks", "managed settings set allowManagedModsOnly")
    if version and version < FIRST_WITH_MODS:
        return Choice("hooks", f"mods came with Claude Code {dotted(FIRST_WITH_MODS)}")
    return Choice("mod", "this Claude Code loads mods; hooks stand by in case ours does not come up")


def dotted(version: Version) -> str:
    return ".".join(map(str, version))


class Setup:
    """One launch's private folder and sockets."""

    def __init__(
        self, policy: Policy, arguments: Arguments, settings: Settings, program: Program, version: Version | None
    ) -> None:
        self.arguments, self.settings, self.program = arguments, settings, program
        self.is_new = version is None or version >= FIRST_WITH_MODS
        self.lacks_step_hooks = False
        self.secret = os.urandom(24).hex()
        # A hook may hold up its event for as long as the user's own threshold hooks may run.
        runs = [hook.timeout * (1 if hook.at else len(policy.hook_thresholds)) for hook in policy.hooks if hook.command]
        self.timeout = min(590, PATIENCE + math.ceil(sum(runs)))
        self._parts = math.ceil(policy.summary_chars / (PART_CHARS * 0.9))
        self.folder = Path(tempfile.mkdtemp(prefix="wrapclaude-"))
        self.sockets = [socket.create_server(("127.0.0.1", 0), backlog=64)]
        self.port: int = self.sockets[0].getsockname()[1]
        self._client = self.folder / "client.py"
        shutil.copyfile(_HERE / "hooks/client.py", self._client)  # so that an upgrade does not change it under us
        (self.folder / "address").write_text(f"{self.port}\n{SECRET_HEADER}: {self.secret}")

    def close(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)

    def with_mod(self) -> tuple[list[str], dict[str, str]]:
        """The arguments and the environment for claude. The user's own arguments are not touched."""
        address: dict[str, Any] = {"url": f"http://127.0.0.1:{self.port}/mod", "headers": {SECRET_HEADER: self.secret}}
        path = str(self.folder / "link")
        if sys.platform != "win32":
            with suppress(OSError):  # the path may be too long, or on a Windows drive. Then TCP serves, as on Windows.
                self.sockets.append(socket.create_server(path, family=socket.AF_UNIX, backlog=64))
                address["socketPath"] = path
        env = {"WRAPCLAUDE_LINK": json.dumps(address | {"timeoutMs": self.timeout * 1000})}
        plugins = [f"--plugin-dir={_installed_mod()}", f"--plugin-dir={self._hooks_plugin(standby=True)}"]
        return [*plugins, *self.arguments.typed], env | self._unproxied(needed="socketPath" not in address)

    def with_hooks(
        self, typed: Arguments, seed_parts: int = 0, added: Sequence[str] = ()
    ) -> tuple[list[str], dict[str, str]]:
        plugin = f"--plugin-dir={self._hooks_plugin(standby=False, seed_parts=seed_parts)}"
        env = self._unproxied(needed=not self.is_new)
        if typed.prints or self.settings.given is None:  # no status line is drawn; or claude has to report the file
            return [plugin, *typed.typed], env
        theirs = self.settings.get("statusLine")
        theirs = theirs if isinstance(theirs, dict) else {}
        if isinstance(theirs.get("command"), str):
            (self.folder / "status").write_text("\0".join(in_shell(theirs["command"])), "utf-8")
        # Two --settings are not merged, so the user's go into ours.
        merged = self.settings.given | {"statusLine": theirs | {"type": "command", "command": self._command("status")}}
        if added:
            permissions = merged.get("permissions") or {}
            directories = [*permissions.get("additionalDirectories", ()), *added]
            merged["permissions"] = permissions | {"additionalDirectories": directories}
        (self.folder / "settings.json").write_text(json.dumps(merged))
        return [plugin, "--settings", str(self.folder / "settings.json"), *typed.without("--settings")], env

    def _hooks_plugin(self, standby: bool, seed_parts: int = 0) -> Path:
        events = _OLD_EVENTS + (_NEW_EVENTS if self.is_new else ())
        self.lacks_step_hooks = standby and not self.arguments.prints
        if self.lacks_step_hooks:
            # Beside the mod these would slow every step. If it is not up at the first prompt, claude is relaunched.
            events = tuple(event for event in events if not event.startswith("PostTool"))
        hooks = {event: [{"hooks": [self._hook("hook")]}] for event in events}
        # These two take no HTTP hook's answer.
        hooks["PreCompact"] = [{"hooks": [self._hook("hook", by_command=True)]}]
        parts = [self._hook(f"part/{n}", by_command=True) for n in range(self._parts)]
        hooks["SessionStart"] = [{"matcher": "compact", "hooks": parts}]  # type: ignore[dict-item]
        name = f"{PLUGIN}-standby" if standby else PLUGIN
        content = {".claude-plugin/plugin.json": json.dumps({"name": name})}
        if not standby:
            hooks["UserPromptSubmit"][0]["hooks"] += [
                self._hook(f"part/{n}") for n in range(max(seed_parts, self._parts))
            ]
            for command, purpose in _COMMANDS.items():
                front = f"---\nname: {command}\ndescription: {purpose}\ndisable-model-invocation: true\n---\n"
                content[f"commands/{command}.md"] = f"{front}Say only that wrapclaude did not answer this command.\n"
        content["hooks/hooks.json"] = json.dumps({"hooks": hooks})
        for relative, text in content.items():
            path = self.folder / name / relative
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
        return self.folder / name

    def _hook(self, route: str, by_command: bool = False) -> dict[str, Any]:
        if not by_command and self.settings.get("allowedHttpHookUrls") is None:
            url = f"http://127.0.0.1:{self.port}/{route}"
            return {"type": "http", "url": url, "headers": {SECRET_HEADER: self.secret}, "timeout": self.timeout}
        if self.is_new:
            return {
                "type": "command",
                "command": sys.executable,
                "args": ["-IS", str(self._client), route],
                "timeout": self.timeout,
            }
        return {"type": "command", "command": self._command(route), "timeout": self.timeout}

    def _command(self, route: str) -> str:
        """Forward slashes and, where it can be, no quoting: on Windows the shell may be bash or PowerShell."""
        words = [Path(sys.executable).as_posix(), "-IS", self._client.as_posix(), route]
        needs_call = sys.platform == "win32" and shlex.quote(words[0]) != words[0] and in_shell("")[1] != "-c"
        return "& " * needs_call + shlex.join(words)

    def _unproxied(self, needed: bool) -> dict[str, str]:
        """2.1.63 would send its hooks, and so the conversation, through the user's proxy."""
        if not needed or not any(
            self.settings.variable(f(name))
            for name in ("http_proxy", "https_proxy", "all_proxy")
            for f in (str, str.upper)
        ):
            return {}
        bypass = ",".join(filter(None, [os.environ.get("no_proxy") or os.environ.get("NO_PROXY"), "127.0.0.1"]))
        return {} if bypass.startswith("*") else {"NO_PROXY": bypass, "no_proxy": bypass}


def _installed_mod() -> Path:
    """A copy named for its content: Claude Code writes into a mod's folder, and reloads it if it changes."""
    content = {name: (_HERE / "mod" / name).read_bytes() for name in _MOD_FILES}
    folder = files.state_folder("mod") / f"{zlib.crc32(b''.join(content.values())):08x}"
    if not folder.is_dir():
        draft = folder.with_name(f".{os.urandom(6).hex()}")
        for name, data in content.items():
            files.write(draft / name, data, durable=False)
        with suppress(OSError):  # another launch got there first
            draft.rename(folder)
        shutil.rmtree(draft, ignore_errors=True)
    return folder
