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

from wrapclaude import CONTEXT_TOOLS, PLUGIN, RECALL_TOOLS
from wrapclaude.claude import managed
from wrapclaude.claude.arguments import Arguments
from wrapclaude.claude.pipes import Pipes
from wrapclaude.claude.program import Program
from wrapclaude.claude.quirks import FIRST_WITH_MODS, OLDEST, Quirks, Version, dotted
from wrapclaude.claude.settings import Settings
from wrapclaude.model.policy import MOST_STANDING_CHARS, Policy
from wrapclaude.system import files
from wrapclaude.system.processes import in_shell, is_on

SECRET_HEADER = "x-wrapclaude"
MOD_ROUTE, HOOK_ROUTE, STATUS_ROUTE, PART_ROUTE, MCP_ROUTE = "/mod", "/hook", "/status", "/part/", "/mcp"
NO_HISTORY = "CLAUDE_CODE_SKIP_PROMPT_HISTORY is set"
PART_CHARS = 9500  # Claude Code cuts a hook's output at 10,000
PATIENCE = 20  # seconds for which claude waits for an answer of ours
_LAUNCHES_KEPT = 8
_CHARS_A_TOKEN = 4
_STANDBY_CHARS = 16_000  # each part is a hook that runs beside the mod too, and that stream-json reports
_HERE = Path(__file__).parent
# One event that a version does not know makes it drop the whole plugin, so older ones get only 2.1.63's.
_EARLY_EVENTS = (
    "UserPromptSubmit",
    "PostToolUse",
    "PostToolUseFailure",
    "PermissionRequest",
    "Stop",
    "SubagentStart",
    "SubagentStop",
    "SessionEnd",
)
_LATER_EVENTS = ("PostToolBatch", "StopFailure", "Interrupt", "UserPromptExpansion")
_AT_EVERY_TOOL = ("PostToolUse", "PostToolUseFailure")
_AT_EVERY_STEP = (*_AT_EVERY_TOOL, "PostToolBatch")
COMMANDS = {  # what each does, and what it takes
    "ctx": (
        "Show the context gauge, pin some words, or answer wrapclaude's offer",
        "[pin TEXT|pins|show|summary|snooze|…]",
    ),
    "handoff": ("Hand off to a new session now", "[goal]"),
}


class Choice(NamedTuple):
    link: Literal["mod", "hooks", "none"]
    why: str


def choose(
    policy: Policy, arguments: Arguments, settings: Settings, program: Program, version: Version | None
) -> Choice:
    if why := _why_no_link(arguments, settings, program):
        return Choice("none", why)
    if version and version < OLDEST:
        return Choice("none", f"Claude Code {dotted(version)} is older than {dotted(OLDEST)}")
    why_no_mod = _why_no_mod(policy, settings, version)
    # Hooks need the transcript for all that they do.
    if not settings.keeps_transcripts() and (why_no_mod or managed.expects_guard(settings.managed)):
        return Choice("none", NO_HISTORY)
    if why_no_mod:
        return Choice("hooks", why_no_mod)
    return Choice("mod", "this Claude Code loads mods; hooks stand by for what ours turns out not to hear")


def _why_no_mod(policy: Policy, settings: Settings, version: Version | None) -> str:
    if policy.link == "hooks":
        return "the policy says `link: hooks`"
    if settings.managed.get("allowManagedModsOnly") is True:
        return "managed settings set allowManagedModsOnly"
    return "" if Quirks.of(version).loads_mods else f"mods came with Claude Code {dotted(FIRST_WITH_MODS)}"


def _why_no_link(arguments: Arguments, settings: Settings, program: Program) -> str:
    if program.is_windows_from_wsl:
        return f"{program.path} is the Windows build. Install Claude Code in WSL, or wrapclaude in Windows"
    for flag in ("--bare", "--safe-mode", "--no-session-persistence"):
        if arguments.has(flag):
            return f"{flag} was given"
    if is_on(settings.variable("CLAUDE_CODE_SIMPLE")):
        return "CLAUDE_CODE_SIMPLE is set"
    if settings.get("disableAllHooks") is True:
        return "disableAllHooks is set"
    for key in ("disableSideloadFlags", "allowManagedHooksOnly"):
        if settings.managed.get(key) is True:
            return f"managed settings set {key}"
    return ""


class Setup:
    """One launch's private folder and sockets."""

    def __init__(
        self, policy: Policy, arguments: Arguments, settings: Settings, program: Program, quirks: Quirks
    ) -> None:
        self.arguments, self.settings, self.program, self.quirks = arguments, settings, program, quirks
        self.policy = policy
        self.pipes = Pipes([] if arguments.prints else arguments.typed)  # print mode is never relaunched
        self.is_standing_by = False  # the hooks are beside the mod, and lack those that come at every step
        self.has_hooks_for_guard = False
        self.compaction_chars = 0  # that our hooks can add to a compaction
        self.secret = os.urandom(24).hex()
        self._launches: list[Path] = []
        self.folder = Path(tempfile.mkdtemp(prefix="wrapclaude-"))
        self.sockets = [socket.create_server(("127.0.0.1", 0), backlog=64)]
        self.port: int = self.sockets[0].getsockname()[1]
        self._client = self.folder / "client.py"
        shutil.copyfile(_HERE / "hooks/client.py", self._client)  # so that an upgrade does not change it under us
        (self.folder / "address").write_text(f"{self.port}\n{SECRET_HEADER}: {self.secret}")

    @property
    def timeout(self) -> int:
        """Seconds. A hook may hold up its event for as long as the user's own threshold hooks may run."""
        policy = self.policy
        runs = [hook.timeout * (1 if hook.at else len(policy.hook_thresholds)) for hook in policy.hooks if hook.command]
        return min(590, PATIENCE + math.ceil(sum(runs)))

    def close(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)

    def with_mod(self) -> tuple[list[str], dict[str, str]]:
        """The arguments and the environment for claude. The user's own arguments are not touched."""
        url = f"http://127.0.0.1:{self.port}{MOD_ROUTE}"
        address: dict[str, Any] = {"url": url, "headers": {SECRET_HEADER: self.secret}}
        path = str(self.folder / "link")
        if sys.platform != "win32":
            with suppress(OSError):  # the path may be too long, or on a Windows drive. Then TCP serves, as on Windows.
                self.sockets.append(socket.create_server(path, family=socket.AF_UNIX, backlog=64))
                address["socketPath"] = path
        # In a file, since the environment is passed on to the model's shell.
        (self.folder / "link.json").write_text(json.dumps(address | {"timeoutMs": self.timeout * 1000}))
        env = {"WRAPCLAUDE_LINK": str(self.folder / "link.json")}
        if "socketPath" not in address:
            env |= self._unproxied()
        if self.arguments.prints and is_on(os.environ.get("DISABLE_COMPACT")):
            # Print mode cannot start a new session. With this in its place, Claude Code's summariser still never runs.
            env |= {"DISABLE_COMPACT": "", "DISABLE_AUTO_COMPACT": "1"}
        self.is_standing_by = not self.arguments.prints
        standby = self._new_folder() / f"{PLUGIN}-standby"
        if managed.expects_guard(self.settings.managed):
            self.add_hooks_for_guard()
        else:
            # Hooks at each step or handoff would slow the mod. If it is not up by the first prompt, we relaunch.
            self.compaction_chars = 0 if self.is_standing_by else _STANDBY_CHARS
            self._write_plugin(standby, self._hooks(_AT_EVERY_STEP if self.is_standing_by else ()), {})
        mod = _installed_mod(self.arguments.prints, self.has_hooks_for_guard)
        return [f"--plugin-dir={mod}", f"--plugin-dir={standby}", *self.arguments.typed], env

    def add_hooks_for_guard(self) -> None:
        """To the plugin that stands by. A claude that is running has to be told to load its plugins again."""
        self.compaction_chars = self._briefing_chars
        hooks = self._hooks(_AT_EVERY_TOOL if self.is_standing_by else ())
        self._write_plugin(self._launches[-1] / f"{PLUGIN}-standby", hooks, {})
        self.has_hooks_for_guard = True

    @property
    def _briefing_chars(self) -> int:
        return self.policy.summary_chars + _CHARS_A_TOKEN * self.policy.tail

    def with_hooks(
        self, typed: Arguments, seed_chars: int = 0, added: Sequence[str] = ()
    ) -> tuple[list[str], dict[str, str]]:
        self.compaction_chars = self._briefing_chars
        folder, hooks = self._new_folder(), self._hooks()
        # For a session that is resumed and has lost its seed.
        hooks["UserPromptSubmit"][0]["hooks"] += self._parts(self.policy.summary_chars + MOST_STANDING_CHARS)
        if seed_chars:
            hooks["SessionStart"].append({"matcher": "startup", "hooks": self._parts(seed_chars, by_command=True)})
        hooks["PreToolUse"] = [{"matcher": f"{RECALL_TOOLS[1]}|{CONTEXT_TOOLS[1]}", "hooks": [self._hook(HOOK_ROUTE)]}]
        plugin = self._write_plugin(folder / PLUGIN, hooks, COMMANDS)
        (plugin / ".mcp.json").write_text(json.dumps({"mcpServers": {PLUGIN: self._by_http(MCP_ROUTE)}}))
        flags = [f"--plugin-dir={plugin}"]
        if typed.prints or self.settings.given is None:  # no status line is drawn; or claude has to report the file
            flags += typed.typed
        else:
            flags += ["--settings", str(self._write_settings(folder, added)), *typed.without("--settings")]
        self.is_standing_by = False
        return flags, self._unproxied()

    def _new_folder(self) -> Path:
        """One for each claude, so that a write that fails does not touch the one that is running."""
        folder = Path(tempfile.mkdtemp(dir=self.folder))
        self._launches.append(folder)
        if len(self._launches) > _LAUNCHES_KEPT:
            shutil.rmtree(self._launches.pop(0), ignore_errors=True)
        return folder

    def _hooks(self, left_out: tuple[str, ...] = ()) -> dict[str, list[dict[str, Any]]]:
        events = _EARLY_EVENTS + (_LATER_EVENTS if self.quirks.has_batch_hook else ())
        hooks: dict[str, list[dict[str, Any]]] = {
            event: [{"hooks": [self._hook(HOOK_ROUTE)]}] for event in events if event not in left_out
        }
        if self.compaction_chars:  # these two take no HTTP hook's answer
            hooks["PreCompact"] = [{"hooks": [self._hook(HOOK_ROUTE, by_command=True)]}]
            hooks["SessionStart"] = [
                {"matcher": "compact", "hooks": self._parts(self.compaction_chars, by_command=True)}
            ]
        return hooks

    def _parts(self, chars: int, by_command: bool = False) -> list[dict[str, Any]]:
        count = parts_for(chars)
        return [self._hook(f"{PART_ROUTE}{number}", by_command) for number in range(count)]

    def _write_plugin(self, folder: Path, hooks: dict[str, Any], commands: dict[str, tuple[str, str]]) -> Path:
        content = {
            ".claude-plugin/plugin.json": json.dumps({"name": folder.name}),
            "hooks/hooks.json": json.dumps({"hooks": hooks}),
        }
        for command, (purpose, _) in commands.items():
            front = f"---\nname: {command}\ndescription: {purpose}\ndisable-model-invocation: true\n---\n"
            content[f"commands/{command}.md"] = f"{front}Say only that wrapclaude did not answer this command.\n"
        for relative, text in content.items():
            (folder / relative).parent.mkdir(parents=True, exist_ok=True)
            (folder / relative).write_text(text)
        return folder

    def _write_settings(self, folder: Path, added: Sequence[str]) -> Path:
        """Two --settings are not merged, so the user's go into ours."""
        theirs = self.settings.get("statusLine")
        theirs = theirs if isinstance(theirs, dict) else {}
        if isinstance(theirs.get("command"), str):
            files.write(self.folder / "status", "\0".join(in_shell(theirs["command"])).encode(), durable=False)
        status_line = theirs | {"type": "command", "command": self._command(STATUS_ROUTE)}
        merged = (self.settings.given or {}) | {"statusLine": status_line}
        if added:
            permissions = merged.get("permissions") or {}
            directories = [*permissions.get("additionalDirectories", ()), *added]
            merged["permissions"] = permissions | {"additionalDirectories": directories}
        (folder / "settings.json").write_text(json.dumps(merged))
        return folder / "settings.json"

    def _hook(self, route: str, by_command: bool = False) -> dict[str, Any]:
        if not by_command and self.settings.get("allowedHttpHookUrls") is None:
            return self._by_http(route) | {"timeout": self.timeout}
        if self.quirks.hooks_take_args:
            return {"type": "command", "command": sys.executable, "args": self._args(route), "timeout": self.timeout}
        return {"type": "command", "command": self._command(route), "timeout": self.timeout}

    def _by_http(self, route: str) -> dict[str, Any]:
        return {"type": "http", "url": f"http://127.0.0.1:{self.port}{route}", "headers": {SECRET_HEADER: self.secret}}

    def _args(self, route: str) -> list[str]:
        """Without its first slash, the route is not taken for a path by Git Bash."""
        return ["-IS", self._client.as_posix(), route.removeprefix("/")]

    def _command(self, route: str) -> str:
        """Forward slashes and, where it can be, no quoting: on Windows the shell may be bash or PowerShell."""
        python = Path(sys.executable).as_posix()
        command = shlex.join([python, *self._args(route)])
        if in_shell("")[1] == "-c":
            return f"exec {command}"  # so that the process which we wait for is the one that claude waits for
        return f"& {command}" if shlex.quote(python) != python else command

    def _unproxied(self) -> dict[str, str]:
        """Or claude would send what it tells us, and so the conversation, through the user's proxy."""
        names = ("http_proxy", "https_proxy", "all_proxy")
        if not any(self.settings.variable(name) or self.settings.variable(name.upper()) for name in names):
            return {}
        bypass = ",".join(filter(None, [os.environ.get("no_proxy") or os.environ.get("NO_PROXY"), "127.0.0.1"]))
        return {} if bypass.startswith("*") else {"NO_PROXY": bypass, "no_proxy": bypass}


def parts_for(chars: int) -> int:
    return math.ceil(chars / (PART_CHARS * 0.9))


def _installed_mod(prints: bool, expects_guard: bool) -> Path:
    """A copy named for its content: Claude Code writes into a mod's folder, and reloads it if it changes."""
    source = _HERE / "mod/plugin"
    content = {path.relative_to(source).as_posix(): path.read_bytes() for path in sorted(source.glob("*/*.js*"))}
    launch = json.dumps({"prints": prints, "expectsGuard": prints and expects_guard})
    content["hooks/launch.js"] = f"export const launch = {launch}\n".encode()
    folder = files.state_folder("mod") / f"{zlib.crc32(b''.join(content.values())):08x}"
    if not folder.is_dir():
        draft = folder.with_name(f".{os.urandom(6).hex()}")
        for name, data in content.items():
            files.write(draft / name, data, durable=False)
        with suppress(OSError):  # another launch got there first
            draft.rename(folder)
        shutil.rmtree(draft, ignore_errors=True)
    return folder
