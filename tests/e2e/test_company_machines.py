"""Beneath an organisation's guard, and under its policies."""

import json
import shlex
import subprocess
import time

import pytest
from world import FREED, MANAGED, NEW, PAST_RED, WRAPCLAUDE, bash

from wrapclaude.claude.setup import PATIENCE
from wrapclaude.demo.api import tool
from wrapclaude.demo.sandbox import filler

RULE = "Never touch production."


def behind_a_shim(world, lines):
    """A claude that does something which wrapclaude cannot foresee."""
    (shim := world.home / "claude").write_text(f"#!/bin/sh\n{lines}\n")
    shim.chmod(0o755)
    world.env["WRAPCLAUDE_CLAUDE"] = str(shim)


def written_by_us(world, words):
    ours = [world.project, world.home / ".local/state/wrapclaude", *world.home.glob("tmp/wrapclaude*")]
    return [path for top in ours for path in top.rglob("*") if path.is_file() and words.encode() in path.read_bytes()]


def test_beneath_the_guard_there_are_warnings_an_archive_a_briefing_and_recall(guarded):
    guarded.configure("handoff: {strategy: compact}")
    screen = guarded.start()
    screen.expect("context ▰")
    pid = guarded.claude_process().pid
    guarded.turn(RULE)
    guarded.turn("Process every shard.", *guarded.steps(27), [tool("mcp__wrapclaude__recall", turns="1")])
    [(before, after)] = guarded.sheds()
    assert before.session == after.session and pid == guarded.claude_process().pid
    assert f"> {RULE}" in after.seen and "Claude Code's own summary." in after.seen
    assert RULE in guarded.requests()[-1].latest and RULE in guarded.archived()
    assert all(len(request.latest) > 20_000 for request in guarded.requests()[2:-1])  # no result was cut
    assert "Approaching limit" in screen.shown and guarded.log("note")[0]["answered"]
    assert not any("hook was skipped" in request.seen for request in guarded.api.requests)
    assert "used the guarded link" in guarded.ctx("doctor", "--quick").stdout


def test_beneath_the_guard_a_new_session_needs_no_relaunch_and_keeps_a_draft(guarded):
    screen = guarded.start()
    pid = guarded.claude_process().pid
    guarded.script += [guarded.jump_to(PAST_RED, bash("sleep 1.5; echo UNREAD-$((1 + 1))"))]
    screen.submit(RULE)
    screen.send("my draft")
    guarded.wait(lambda: guarded.turns_ended)
    before, after = guarded.requests()
    assert before.session != after.session and pid == guarded.claude_process().pid and after.tokens < FREED
    assert f"> {RULE}" in after.seen and "UNREAD-2" in after.seen and "my draft" in screen.shown


def test_beneath_the_guard_a_handoff_that_is_asked_for_outlives_a_quit(guarded):
    screen = guarded.start()
    guarded.turn(RULE)
    screen.submit("/handoff")
    screen.expect("Handed off")
    guarded.quit()
    guarded.start("--continue")
    guarded.turn("Go on.")
    assert guarded.requests()[-1].seen.count("Where this work stands") == 1


def test_beneath_the_guard_a_burst_is_set_aside(guarded):
    paths = [guarded.project / f"part{n}.txt" for n in range(12)]
    for n, path in enumerate(paths):
        path.write_text(f"HEAD-{n}-\n{filler(20_000, n)}")
    guarded.start()
    guarded.turn("Read them all.", [tool("Read", file_path=str(path)) for path in paths])
    assert not any(request.refused for request in guarded.api.requests) and guarded.saved("result-*")
    assert all(f"HEAD-{n}-" in guarded.requests()[-1].seen for n in range(12))


def test_a_guard_that_was_not_foreseen_costs_one_reload_of_plugins_and_no_relaunch(mod):
    behind_a_shim(mod, f'exec {shlex.join([str(NEW), *MANAGED])} "$@"')
    for launch in range(2):
        screen = mod.start()
        pid = mod.claude_process().pid
        screen.expect("context ▰" if launch else "Reloaded")
        assert ("Reloaded" in screen.shown) == (launch == 0)
        mod.turn(RULE, mod.jump_to(PAST_RED, bash("sleep 0.5")))
        assert len(mod.log("freed")) == launch + 1 and pid == mod.claude_process().pid
        mod.quit()


@pytest.mark.parametrize("prints", [True, False])
def test_a_claude_that_refuses_our_flags_is_started_without_them(mod, prints):
    refusal = "echo '--plugin-dir is disabled by managed settings (disableSideloadFlags).' >&2; exit 1"
    behind_a_shim(mod, f'case "$*" in *--plugin-dir*) {refusal};; esac\nexec {NEW} "$@"')
    if prints:
        done = mod.run("-p", stdin=RULE)
        assert (done.returncode, done.stdout, done.stderr.count("refuses plugins")) == (0, "Finished 1.\n", 1)
    else:
        mod.start()
        mod.turn(RULE)
    assert RULE in mod.requests()[0].seen
    assert "had no protection, since Claude Code refuses plugins" in mod.ctx("doctor", "--quick").stdout


def test_a_mistake_in_the_users_own_flags_is_reported_once(mod):
    done = mod.run("--no-such-flag", "-p", "Go.")
    assert done.returncode == 1 and done.stderr.count("--no-such-flag") == 1 and "wrapclaude" not in done.stderr


@pytest.mark.parametrize("world", ["mod", "guarded"], indirect=True)
def test_a_mod_that_is_reloaded_reconnects(world):
    screen = world.start()
    world.turn(RULE)
    [module] = world.home.glob(".local/state/wrapclaude/mod/*/hooks/drawing.js")
    module.write_text(
        module.read_text().replace("Box({ justifyContent", 'Text({ children: "SECOND" }), Box({ justifyContent')
    )
    screen.submit("/reload-plugins")
    screen.expect(r"SECOND.*\s+context ▰")
    world.turn("Go on.", world.jump_to(PAST_RED, bash("sleep 0.5")))
    first, *_, after = world.requests()
    assert first.session != after.session
    assert f"> {RULE}" in after.seen and not any("hook was skipped" in each.seen for each in world.api.requests)


def test_the_links_secret_is_not_in_the_models_shell(any_link):
    any_link.start()
    any_link.turn("Show the environment.", [bash("env")])
    [address] = any_link.home.glob("tmp/wrapclaude-*/address")
    shown = any_link.requests()[-1].latest
    assert "HOME=" in shown and address.read_text().split()[-1] not in shown


def test_with_history_off_nothing_of_the_conversation_is_written(any_link):
    world = any_link
    world.env["CLAUDE_CODE_SKIP_PROMPT_HISTORY"] = "1"
    world.start()
    world.turn(RULE, *world.steps(27))
    assert world.steps_run() == list(range(27)) and world.requests("compaction")
    assert len(world.log("not_stored")) + (world.log("launched")[0]["link"] == "none") == 1
    assert "could not be saved" not in world.screen.shown and "Auto-save" not in world.screen.shown
    world.quit()
    assert not written_by_us(world, RULE)


def test_under_zero_retention_a_new_session_is_briefed_and_nothing_is_archived(any_link):
    world = any_link
    (world.home / ".claude/policy-limits.json").write_text('{"restrictions": {}, "compliance_taints": ["zdr"]}')
    world.start()
    world.turn(RULE, *world.steps(24))
    [(_, after)] = world.sheds()
    assert f"> {RULE}" in after.seen and len(world.log("not_stored")) == 1
    assert not written_by_us(world, RULE)


@pytest.mark.parametrize(
    ("flags", "folder", "runs"),
    [([], "", "local"), (["--restricted"], "", ""), (["--setting-sources", "user,project"], "", "project"),
     ([], "sub", "local"), (["--setting-sources=project"], "sub", "")],
)  # fmt: skip
def test_the_status_line_that_runs_is_the_one_that_claude_would_run(hooks, flags, folder, runs):
    for name, file in (("project", "settings.json"), ("local", "settings.local.json")):
        (path := hooks.project / ".claude" / file).parent.mkdir(exist_ok=True)
        path.write_text(json.dumps({"statusLine": {"type": "command", "command": f"touch ~/ran-{name}"}}))
    hooks.project /= folder
    hooks.project.mkdir(exist_ok=True)
    for command, arguments in (([NEW], hooks.arguments[:-2]), ([WRAPCLAUDE], hooks.arguments)):
        hooks.command, hooks.arguments = command, arguments
        screen = hooks.start(*flags)
        screen.until(lambda: any(hooks.home.glob("ran-*")), 10 if runs else 0)
        screen.pump(0.5)  # for one that should not run
        assert "".join(path.name[4:] for path in hooks.home.glob("ran-*")) == runs
        for path in hooks.home.glob("ran-*"):
            path.unlink()


@pytest.mark.parametrize("words", ["self-hosted-runner", "project purge --dry-run", "self-hosted-agent-proxy status"])
def test_a_subcommand_that_we_do_not_know_goes_through(mod, words):
    ours, theirs = (
        subprocess.run(
            [command, *words.split()], cwd=mod.project, env=mod.env, input=b"", capture_output=True, timeout=60
        )
        for command in (WRAPCLAUDE, NEW)
    )
    assert (ours.returncode, ours.stdout, ours.stderr) == (theirs.returncode, theirs.stdout, theirs.stderr)
    assert not mod.api.requests and not mod.log()


def test_a_prompt_of_one_word_is_no_subcommand(every):
    every.start("summarise")
    every.wait(lambda: every.turns_ended)
    assert every.log("session")


def test_the_link_outlasts_a_long_suspension(guarded):
    screen = guarded.start()
    guarded.turn("Go.")
    for process in screen.processes():
        process.suspend()
    time.sleep(PATIENCE + 2)
    for process in screen.processes():
        process.resume()
    screen.pump(1)
    screen.submit("/ctx")
    screen.expect("through the guarded link")
    assert "is lost" not in screen.shown
