"""The real claude under wrapclaude, in the demo's sandbox, with a user at its terminal."""

import json
import shutil
import subprocess
import sys
import time
from pathlib import Path

import psutil
from screen import Screen

from wrapclaude.demo.api import text, thinking, tool
from wrapclaude.demo.sandbox import Sandbox, bundled_claude, filler

CHECKOUT = Path(__file__).parents[1]
WRAPCLAUDE = Path(sys.executable).with_name("wrapclaude")
NEW = bundled_claude()
OLD = CHECKOUT / ".tools/node_modules/@anthropic-ai/claude-code/cli.js"  # .ci/run installs it
_SERVER = {"command": sys.executable, "args": [str(Path(__file__).with_name("mcp_server.py"))]}
WITH_MCP = ("--mcp-config", json.dumps({"mcpServers": {"s": _SERVER}}))
MANAGED = ["--managed-settings", '{"permissions": {"deny": ["WebFetch"]}}']  # any policy brings the guard
PAST_RED = 162_000  # red is at 158,650, and Claude Code compacts at 167,000
FREED = 80_000  # the baseline, a briefing, and room for what was unread


def bash(command, **more):
    return tool("Bash", command=command, description="run", **more)


def bulk(tokens):
    """As thinking, which is not drawn: 2.1.63 takes minutes to draw so much text."""
    return [thinking(filler(tokens))]


def agent(description, prompt, kind="general-purpose"):
    return tool("Agent", description=description, prompt=prompt, subagent_type=kind)


class World(Sandbox):
    def __init__(self, claude=NEW, link="auto"):
        super().__init__(claude)
        self.claude, self.is_old, self.on_hooks = claude, claude == OLD, claude == OLD or link == "hooks"
        self.command, self.link = [WRAPCLAUDE], link
        self.screens = []
        self.allowed = "Bash,Read,Edit,Write,Agent,Skill"
        self.configure(f"link: {'auto' if link == 'guarded' else link}")
        if link == "guarded":
            self.arguments += MANAGED
        (user_policy := self.home / ".config/wrapclaude/config.yaml").parent.mkdir(parents=True)
        user_policy.write_text("handoff: {strategy: restart}")  # a test's own policy wins over this
        self.git("init", "-qb", "trunk")
        (self.project / "shard.txt").write_text(filler(6000))

    def git(self, *arguments):
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
        return subprocess.run(
            ["git", *identity, *arguments], cwd=self.project, env=self.env, check=True, capture_output=True, text=True
        ).stdout

    def install_a_copy(self):
        """Of wrapclaude, which the test may then change."""
        installed = self.home / "site/wrapclaude"
        shutil.copytree(CHECKOUT / "wrapclaude", installed)
        shutil.copy(CHECKOUT / "config/default.yaml", installed / "config")
        self.env["PYTHONPATH"] = str(installed.parent)
        return installed

    def configure(self, yaml):
        self.policy.write_text(f"{self.policy.read_text()}{yaml}\n")

    def hooks(self, *pairs):
        entries = [
            {"matcher": at, "hooks": [hook if isinstance(hook, dict) else {"type": "command", "command": hook}]}
            for at, hook in pairs
        ]
        self.configure(f"hooks: {json.dumps({'ContextThreshold': entries})}")

    def argv(self, *extra):
        return [*map(str, self.command), "--allowedTools", self.allowed, *self.arguments, *extra]

    def start(self, *extra, **size):
        sessions = len(self.log("session"))
        self.screen = Screen(self.argv(*extra), self.project, self.env, **size)
        self.screens.append(self.screen)
        self.screen.expect("❯", 60)
        self.screen.pump(1)
        # A busy machine draws the prompt long before our plugin is up. Some tests start a claude where it never is.
        self.screen.until(lambda: len(self.log("session")) > sessions, 10)
        return self.screen

    def run(self, *extra, stdin=""):
        return subprocess.run(
            self.argv(*extra), cwd=self.project, env=self.env, input=stdin, capture_output=True, text=True, timeout=120
        )

    def ctx(self, *arguments):
        return subprocess.run(
            [WRAPCLAUDE, "ctx", *arguments], cwd=self.project, env=self.env, input="", capture_output=True, text=True
        )

    def turn(self, prompt, *script):
        self.script += script
        ended = self.turns_ended
        self.screen.submit(prompt)
        self.wait(lambda: self.turns_ended > ended)

    def wait(self, done, quiet=20):
        """Fail once no request has come for a while."""
        began = time.monotonic()
        self.screen.until(
            lambda: done() or time.monotonic() - max([began, *(r.at for r in self.api.requests[-1:])]) > quiet, 600
        )
        assert done(), f"the work halted:\n{self.screen.shown}\n{self.trace()}"
        self.screen.pump(0.8)

    def quit(self):
        self.screen.submit("/exit")
        assert self.screen.exit_status() == 0

    def claude_process(self):
        return psutil.Process(self.screen.child.pid).children()[0]

    def steps(self, count, pause=0, tokens=6000):
        """Each adds so many tokens, and logs that it ran. 2.1.63 drops old results by itself, but keeps replies."""
        if self.is_old or tokens != 6000:
            return [[*bulk(tokens), bash(f"echo {n} >> steps.log; sleep {pause}")] for n in range(count)]
        return [[bash(f"echo {n} >> steps.log; sleep {pause}; cat shard.txt")] for n in range(count)]

    def jump_to(self, tokens, *calls):
        """One reply that brings the context to this size."""
        return lambda request: [*bulk(tokens - request.tokens), *(calls or [bash("sleep 0.2")])]

    def answer_at(self, tokens, words):
        def last_word(request):
            self.turns_ended += 1
            size = tokens - request.tokens
            return [*bulk(size), text(words)] if self.is_old else [text(f"{filler(size)}\n{words}")]

        return last_word

    def steps_run(self):
        return [int(n) for n in (self.project / "steps.log").read_text().split()]

    def archived(self):
        return "\n".join(path.read_text() for path in self.saved())

    def log(self, event=None):
        lines = (
            line
            for path in sorted(self.home.glob(".local/state/wrapclaude/logs/*"))
            for line in path.read_text().splitlines()
        )
        return [entry for entry in map(json.loads, lines) if event in (None, entry["event"])]

    def trace(self):
        requests = " ".join(f"{r.kind[0]}{r.tokens // 1000}{'!' * r.refused}" for r in self.api.requests[-80:])
        return "\n".join([requests, *(str(list(entry.values())[2:])[:150] for entry in self.log()[-30:])])

    def close(self):
        for screen in self.screens:
            screen.close()
        super().close()
