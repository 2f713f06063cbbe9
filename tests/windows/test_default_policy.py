"""The manual's commands on Windows, under the execution policy that lets no script and no profile run."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from wrapclaude.app import threshold_hooks
from wrapclaude.model.policy import Hook

ROOT = Path(__file__).parents[2]
MANUAL = (ROOT / "docs/windows.md").read_text("utf-8")
COMMANDS = {found[2]: found[1] for found in re.finditer(r"^    (.*\\([\w-]+)\.ps1.*)$", MANUAL, re.M)}
disposable = pytest.mark.skipif(
    "DISPOSABLE_WINDOWS" not in os.environ, reason="changes the user's PATH, so windows/check-under-wine.sh runs it"
)


def typed(command, **env):
    """As in a new window."""
    offline = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": (ROOT / "dist").as_uri(), "POWERSHELL_TELEMETRY_OPTOUT": "1"}
    return subprocess.run(
        [shutil.which("powershell"), "-NonInteractive", "-Command", command],
        cwd=ROOT / "clone", env=os.environ | offline | env, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT, errors="replace", creationflags=subprocess.CREATE_NO_WINDOW, timeout=600,
    ).stdout  # fmt: skip


def users_path():
    import winreg

    with winreg.CreateKey(winreg.HKEY_CURRENT_USER, "Environment") as key:
        try:
            return winreg.QueryValueEx(key, "Path")[0]
        except FileNotFoundError:
            return ""


def test_the_manual_runs_each_script_in_a_way_that_the_default_policy_allows():
    assert set(COMMANDS) == {"Install", "Uninstall", "Start-Agents", "Start-InWsl"}
    assert all(command.startswith("powershell -ExecutionPolicy Bypass -File ") for command in COMMANDS.values())


@disposable
def test_install_makes_claude_mean_wrapclaude_and_leaves_the_policy_and_the_profile_alone():
    assert "running scripts is disabled" in typed(r".\windows\Install.ps1")
    assert "Installed" in (said := typed(COMMANDS["Install"])), said
    ours = users_path().split(";")[0]
    path = f"{ours};{os.environ['PATH']}"
    said = typed("Test-Path $PROFILE.CurrentUserAllHosts; claude ctx config", PATH=path)
    assert said.startswith("False") and "handoff.strategy" in said, said
    assert "running scripts is disabled" in typed(r".\windows\Uninstall.ps1")
    assert "(Claude Code)" in typed("claude --version", PATH=path)  # ours finds the real one, and not itself
    assert "Uninstalled" in (said := typed(COMMANDS["Uninstall"])), said
    assert ours not in users_path() and not Path(ours).parent.exists()


@disposable
def test_a_hook_may_be_a_script_unless_claude_code_is_told_to_respect_the_policy(project, monkeypatch):
    (project / "hook.ps1").write_text("'from the script'")
    hook = Hook(None, r".\hook.ps1", timeout=120)
    assert threshold_hooks.run(hook, {}, project).text == "from the script"
    monkeypatch.setenv("CLAUDE_CODE_POWERSHELL_RESPECT_EXECUTION_POLICY", "1")
    assert "failed" in threshold_hooks.run(hook, {}, project).trouble
