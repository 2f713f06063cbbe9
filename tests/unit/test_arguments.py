import os
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from wrapclaude.claude import program
from wrapclaude.claude.arguments import Arguments
from wrapclaude.claude.hooks.protocol import Input
from wrapclaude.claude.hooks.relaunch import RunningClaude, with_prompt
from wrapclaude.claude.quirks import RECENT
from wrapclaude.claude.settings import Settings
from wrapclaude.claude.setup import Setup, choose
from wrapclaude.config import layers
from wrapclaude.system.errors import UserError

WORDS = st.sampled_from(
    ["-p", "-c", "-pc", "-rID", "--resume", "--model", "--add-dir", "--future", "--x=y", "--", "-", "mcp", "", "a b"]
)


@given(st.lists(WORDS | st.text().filter(lambda word: not word.startswith("--wrap-config"))))
def test_every_argument_goes_through_untouched(argv):
    assert Arguments(argv).typed == argv
    given = Arguments(["--wrap-config", "p.yaml", *argv])
    assert (given.typed, given.policy_file.name) == (argv, "p.yaml")


def test_our_flag_is_text_as_a_value_or_after_two_dashes():
    for argv in (["--append-system-prompt", "--wrap-config"], ["--", "--wrap-config", "x"]):
        assert Arguments(argv).typed == argv


@pytest.mark.parametrize(
    ("argv", "session"),
    [("", True), ("fix", True), ("--model mcp", True), ("-p doctor", True), ("-- mcp", True),
     ("mcp list", False), ("--verbose mcp", False),
     ("attach 7", False), ("--help", False), ("-v", False), ("--bg go", False)],
)  # fmt: skip
def test_what_starts_a_session(argv, session):
    assert Arguments(argv.split()).starts_a_session == session


def test_a_relaunch_repeats_flags_but_no_prompt_and_no_session():
    argv = (
        "-c --resume ID --session-id X -w --fork-session --future value --other go --allowedTools Bash Edit --verbose"
    )
    assert (
        " ".join(Arguments(argv.split()).for_relaunch("go"))
        == "--future value --other --allowedTools Bash Edit --verbose"
    )


def test_a_relaunch_never_has_a_wider_mode_than_the_user_last_had(project):
    arguments = Arguments(["--dangerously-skip-permissions", "--model", "opus", "go"])
    setup = Setup(
        layers.load(project).policy, arguments, Settings.read(project), program.Program(project, ["claude"]), RECENT
    )
    claude = RunningClaude(setup)
    claude.note(Input(model="claude-opus", permission_mode="bypassPermissions"))
    claude.note(Input(model="claude-haiku", permission_mode="plan"))
    launch = with_prompt(claude.prepare(1, "first-session"), "carry on")
    setup.close()
    expected = "--allow-dangerously-skip-permissions --permission-mode plan --model claude-haiku -- carry on"
    assert " ".join(launch.argv[4:]) == expected and launch.env["CLAUDE_CODE_TASK_LIST_ID"] == "first-session"


@pytest.mark.parametrize(
    ("version", "managed", "link"),
    [((2, 1, 358), {}, "mod"), ((2, 1, 63), {}, "hooks"), ((2, 0, 1), {}, "none"), (None, {}, "mod"),
     ((2, 1, 358), {"disableSideloadFlags": True}, "none"), ((2, 1, 358), {"allowManagedModsOnly": True}, "hooks")],
)  # fmt: skip
def test_the_choice_of_link(project, version, managed, link):
    claude = program.Program(project / "claude", [])
    assert choose(layers.load(project).policy, Arguments([]), Settings([], {}, managed), claude, version).link == link


@pytest.mark.skipif(sys.platform != "linux", reason="WSL is Linux")
def test_a_windows_claude_on_wsls_path_is_passed_over_or_explained(project, monkeypatch):
    windows, linux = project / "npm", project / "bin"
    for path in (windows / "claude", windows / "claude.cmd", linux / "claude"):
        path.parent.mkdir(exist_ok=True)
        path.touch(0o755)
    monkeypatch.setenv("PATH", f"{windows}{os.pathsep}{linux}")
    assert program.find().path == linux / "claude"
    monkeypatch.setenv("PATH", str(windows))
    choice = choose(layers.load(project).policy, Arguments([]), Settings([], {}, {}), program.find(), None)
    assert choice.link == "none" and "Install Claude Code in WSL" in choice.why


def test_npms_batch_file_is_stepped_over(project, monkeypatch):
    (project / "claude.cmd").touch(0o755)
    monkeypatch.setenv("WRAPCLAUDE_CLAUDE", str(project / "claude.cmd"))
    with pytest.raises(UserError, match="batch file"):
        program.find()
    (real := project / "node_modules/@anthropic-ai/claude-code/bin/claude.exe").parent.mkdir(parents=True)
    real.touch()
    assert program.find().command == [str(real)]
