"""Only the user can give trust: never a missing terminal, and never a command inside a session."""

import io
import os
import shutil
import subprocess
import sys

import pytest

from wrapclaude.config import layers
from wrapclaude.model.status import Status
from wrapclaude.store.journal import Journal
from wrapclaude.system.errors import UserError
from wrapclaude.system.processes import Ancestor

NPM = "node_modules/@anthropic-ai/claude-code/cli.js"


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.fixture(autouse=True)
def policy(project):
    (path := project / ".wrapclaude.yaml").write_text("redact: off")
    return path


@pytest.mark.parametrize("stdin", [io.StringIO(""), io.StringIO("y\n"), None], ids=["empty", "piped", "closed"])
def test_with_no_terminal_it_takes_the_flag(project, ctx, monkeypatch, stdin):
    monkeypatch.setattr(sys, "stdin", stdin)
    with pytest.raises(UserError, match=r"no terminal.*--yes"):
        ctx("trust")
    assert not layers.load(project).trusted
    assert "sets redact" in ctx("trust", "--yes") and layers.load(project).trusted


@pytest.mark.parametrize(("typed", "trusted"), [("y\n", True), (" YES\n", True), ("\n", False), ("", False)])
def test_at_a_terminal_it_asks(project, ctx, monkeypatch, typed, trusted):
    monkeypatch.setattr(sys, "stdin", Terminal(typed))
    ctx("trust", status=0 if trusted else 1)
    assert layers.load(project).trusted == trusted


@pytest.mark.parametrize("flags", [[], ["--yes"]])
@pytest.mark.parametrize("variable", ["CLAUDECODE", "CLAUDE_CODE_SESSION_ID"])
def test_it_is_refused_in_a_sessions_shell(project, ctx, monkeypatch, variable, flags):
    monkeypatch.setenv(variable, "1")
    monkeypatch.setattr(sys, "stdin", Terminal("y\n"))
    with pytest.raises(UserError, match=f"{variable} is set.*outside Claude Code"):
        ctx("trust", *flags)
    assert not layers.load(project).trusted


@pytest.mark.parametrize(
    ("program", "argv"),
    [
        ("/home/me/.local/share/claude/versions/2.1.358", ["cc"]),
        ("/usr/bin/node", ["claude"]),
        ("/usr/bin/node", ["node", "--no-warnings", f"/usr/lib/{NPM}", "-p"]),
        ("/usr/bin/node", ["node", "/usr/local/bin/claude"]),
        ("C:\\Users\\me\\.local\\bin\\claude.exe", []),
    ],
)
def test_it_is_refused_beneath_claude_with_no_variable_set(project, ctx, ancestors, program, argv):
    ancestors += [Ancestor(7, "/bin/bash", ["bash"]), Ancestor(6, program, argv)]
    with pytest.raises(UserError, match="beneath claude, process 6"):
        ctx("trust", "--yes")
    assert not layers.load(project).trusted


def test_it_is_refused_beneath_a_wrapped_session_but_not_beside_one(project, ctx, ancestors):
    Journal().publish(Status())
    ancestors.append(Ancestor(os.getpid(), "python", []))
    with pytest.raises(UserError, match="beneath wrapclaude"):
        ctx("trust", "--yes")
    ancestors.clear()
    ctx("trust", "--yes")
    assert layers.load(project).trusted


@pytest.mark.parametrize("argv", [["su", "claude"], ["/home/claude/bin/zsh"], ["claude", "ctx", "trust", "--yes"]])
def test_a_user_or_a_launcher_named_claude_is_no_session(project, ctx, ancestors, argv):
    ancestors.append(Ancestor(6, argv[0], argv))
    ctx("trust", "--yes")
    assert layers.load(project).trusted


@pytest.mark.skipif(sys.platform == "win32", reason="needs links and sh")
def test_the_real_command_sees_a_real_ancestor(project, home):
    (stand_in := home / "claude").symlink_to(shutil.which("bash") or "/bin/sh")
    script = '"$0" -m wrapclaude ctx trust --yes; exit $?'
    env = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    with subprocess.Popen([stand_in, "-c", script, sys.executable], env=env, stderr=subprocess.PIPE, text=True) as run:
        assert f"beneath claude, process {run.pid}" in run.communicate()[1]
    assert run.returncode == 2 and not layers.load(project).trusted


def test_it_can_be_revoked_inside_a_session_and_with_a_broken_policy(project, ctx, policy, ancestors, monkeypatch):
    ctx("trust", "--yes")
    monkeypatch.setenv("CLAUDECODE", "1")
    ancestors.append(Ancestor(6, "claude", []))
    policy.write_text("redact: [")
    ctx("trust", "--revoke")
    policy.write_text("redact: off")
    assert not layers.load(project).trusted
