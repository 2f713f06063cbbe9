"""Faults of the link and of the processes, many sessions at once, and a soak."""

import http.client
import json
import re
import shlex
import shutil
import threading
import time
from collections import defaultdict
from pathlib import Path

import psutil
import pytest
from screen import Screen
from world import PAST_RED, bash, bulk

from wrapclaude.demo.api import text


def with_fault(world, code):
    """Runs wrapclaude with some of its code changed."""
    (script := world.home / "faulty.py").write_text(
        f"import os, time\n{code}\nfrom wrapclaude.cli import main\nmain()\n"
    )
    world.command = [world.command[0].with_name("python"), script]


@pytest.mark.parametrize("setting", ["default", "error"])
def test_the_users_setting_for_pythons_warnings_does_not_touch_a_relaunch(hooks, setting):
    hooks.env["PYTHONWARNINGS"] = setting
    screen = hooks.start()
    hooks.turn("Go.", hooks.jump_to(PAST_RED, bash("sleep 1; echo ITS-$PYTHONWARNINGS")))
    first, *_, last = hooks.requests()
    assert last.session != first.session and f"ITS-{setting}" in last.seen
    assert b"Warning" not in screen.raw


def test_ctrl_z_and_fg_with_the_real_claude(every):
    every.screen = screen = Screen(["/bin/bash", "--norc", "-i"], every.project, every.env)
    every.screens.append(screen)
    screen.send(shlex.join(every.argv()) + "\r")
    screen.expect("❯")
    screen.pump(1.5)
    screen.send("\x1a")
    screen.expect("Stopped")
    screen.send("fg\r")
    screen.pump(1.5)
    every.turn("Still there?")
    assert "Still there?" in every.requests()[-1].latest


@pytest.mark.parametrize("when", ["batch", "complete", "freed"])
def test_the_link_is_cut_during_a_handoff(mod, when):
    with_fault(mod, (
        "from wrapclaude.app.supervision import Supervision\nanswer, cut = Supervision.answer, []\n"
        "def faulty(self, request):\n"
        f"    cut.extend([1] * (b'\"type\":\"{when}\"' in request.body))\n"
        "    if cut: raise ConnectionError\n"
        "    return answer(self, request)\n"
        "Supervision.answer = faulty"
    ))  # fmt: skip
    screen = mod.start()
    mod.turn("Go.", mod.jump_to(PAST_RED), [bash("touch went-on")])
    screen.expect("The link to wrapclaude is lost")
    assert (mod.project / "went-on").exists()


@pytest.mark.parametrize("when", ["prompt", "batch", "answered", "compact"])
def test_esc_while_the_mod_waits_for_an_answer_does_not_lose_the_link(mod, when):
    with_fault(mod, (
        "from wrapclaude.app.supervision import Supervision\nanswer = Supervision.answer\n"
        "def slow(self, request):\n"
        f"    if b'\"type\":\"{when}\"' in request.body and not os.path.exists('asked'):\n"
        "        open('asked', 'w').close(); time.sleep(1.5)\n"
        "    return answer(self, request)\n"
        "Supervision.answer = slow"
    ))  # fmt: skip
    mod.configure("handoff: {strategy: compact}")
    screen = mod.start()
    mod.script = [mod.jump_to(PAST_RED)]
    screen.submit("Go.")
    assert screen.until((mod.project / "asked").exists)
    screen.send("\x1b")
    screen.pump(2.5)
    screen.send("\x15")
    mod.script = []
    mod.turn("Again.", [bash("true")], mod.jump_to(PAST_RED))
    assert "is lost" not in screen.shown and not mod.requests("compaction") and mod.requests()[-1].tokens < 80_000


@pytest.mark.parametrize("world", ["mod", "guarded"], indirect=True)
@pytest.mark.parametrize(("command", "when"), [("/clear", "freed"), ("/rewind", "complete")])
def test_work_that_the_user_drops_during_a_handoff_is_not_carried_on(world, command, when):
    with_fault(world, (
        "from wrapclaude.app.supervision import Supervision\nanswer = Supervision.answer\n"
        "def slow(self, request):\n"
        f"    if b'\"type\":\"{when}\"' in request.body and not os.path.exists('asked'):\n"
        "        open('asked', 'w').close(); time.sleep(1)\n"
        "    return answer(self, request)\n"
        "Supervision.answer = slow"
    ))  # fmt: skip
    screen = world.start()
    world.script = [world.jump_to(PAST_RED)]
    screen.submit("Go.")
    assert screen.until((world.project / "asked").exists)
    screen.send(f"{command}\r")
    if command == "/rewind":
        screen.rewind(1)
    screen.pump(2.5)
    screen.send("\x15")
    world.turn("Something else.")
    assert len(world.requests()) == 2 and not re.search(r"Carry on|\bGo\.", world.requests()[-1].seen)


def test_a_link_that_hangs_is_given_up(mod):
    with_fault(mod, (
        "from wrapclaude.claude import setup\nfrom wrapclaude.core import session\nsetup.PATIENCE = 2\n"
        "session.HANDLERS[session.e.BatchEnded] = lambda *_: time.sleep(600)"
    ))  # fmt: skip
    screen = mod.start()
    mod.turn("Go.", *mod.steps(3))
    screen.expect("The link to wrapclaude is lost")
    mod.quit()


def test_a_fault_in_the_summary_leaves_it_to_claude_code(every):
    with_fault(every, "from wrapclaude.summary import story\nstory.tell = lambda *_: 1 / 0")
    every.expects_faults = True
    summarise = every.replies["compaction"]

    def slowly(request):
        time.sleep(3)  # as a model does. On a busy machine 2.1.63 would wipe the notice before it had drawn it.
        return summarise(request)

    every.replies["compaction"] = slowly
    screen = every.start()
    every.turn("Go.", *every.steps(27))
    assert every.steps_run() == list(range(27)) and every.requests("compaction") and b"ZeroDivisionError" in screen.raw


@pytest.mark.parametrize("victim", ["claude", "wrapclaude"])
@pytest.mark.parametrize("stage", ["stop", "restart", "freed"])
def test_a_kill_at_each_stage_of_a_handoff_can_be_resumed_from(either, victim, stage):
    with_fault(either, (
        "from wrapclaude.app.loop import Loop\nbegin = Loop._begin\n"
        "def slow(self, effect, exchange):\n"
        "    begin(self, effect, exchange)\n"
        f"    time.sleep(1.5 * (getattr(effect, 'event', '') == '{stage}'))\n"
        "Loop._begin = slow"
    ))  # fmt: skip
    screen = either.start()
    either.script = [either.jump_to(PAST_RED), [bash("sleep 30")]]
    screen.submit("Never touch production.")
    assert screen.until(lambda: either.log(stage))
    processes = screen.processes()[:2]
    processes[1].kill() if victim == "claude" else processes[0].terminate()
    assert screen.exit_status() in (137, 143)
    assert not any(process.is_running() for process in processes) and "Never touch production." in either.archived()
    either.script, either.command = [], [either.command[0], "-m", "wrapclaude"]
    hint = re.search(r"wrapclaude --resume ([\w-]+)", screen.raw.decode(errors="replace"))
    either.start(*(["--resume", hint[1]] if hint else ["--continue"]))
    either.turn("Where were we?")
    assert "Never touch production." in either.requests()[-1].seen


def test_only_our_own_claude_is_answered(mod):
    screen = mod.start()
    address = json.loads(Path(mod.claude_process().environ()["WRAPCLAUDE_LINK"]).read_text())
    for headers in ({}, {"x-wrapclaude": "guess"}, address["headers"]):
        connection = http.client.HTTPConnection(address["url"].split("/")[2], timeout=10)
        connection.request(
            "POST",
            "/mod",
            json.dumps({"instance": "other", "events": [{"type": "command", "name": "handoff", "argument": ""}]}),
            headers,
        )
        assert connection.getresponse().status == 403
    plugins = [word for word in mod.claude_process().cmdline() if word.startswith("--plugin-dir")]
    nested = shlex.join([str(mod.claude), *plugins, "--model", "claude-sonnet-4-6", "-p", "Nested."])
    mod.turn(
        "Go.",
        [bash(f"ANTHROPIC_API_KEY={mod.env['ANTHROPIC_API_KEY']} {nested} < /dev/null")],
        [*bulk(120_000), text("Nested answer.")],
    )
    assert "Nested answer." in mod.requests()[-1].latest
    assert len(mod.log("session")) == 1 and not mod.log("threshold")
    screen.expect(r"1\d% of 167k")


def test_sixteen_sessions_hand_off_in_one_folder_beside_an_upgrade(mod):
    installed = mod.install_a_copy()
    upgraded, steps = threading.Event(), defaultdict(int)

    def work(request):
        [job] = set(re.findall(r"JOB-(\d+)-", request.seen))
        upgraded.wait(300)
        steps[job] += 1
        # With so many at once, the transcript that the hooks link reads can trail by seconds.
        transcript = "~/.claude/projects/*/$CLAUDE_CODE_SESSION_ID.jsonl"
        once_written = bash(f"until grep -q 'output_tok[e]ns' {transcript}; do sleep 0.2; done")
        return [*bulk(PAST_RED - request.tokens), once_written] if steps[job] == 1 else [text("Done.")]

    def status():
        return json.loads(mod.ctx("status", "--json").stdout)

    def until(holds):
        deadline = time.monotonic() + 200
        while not holds():
            assert time.monotonic() < deadline, (status(), mod.trace())
            for screen in mod.screens * 20:
                screen.read(0.002)

    mod.replies["main"] = work
    (hooks := mod.home / "hooks.yaml").write_text("link: hooks")
    for n in range(16):
        argv = mod.argv(*["--wrap-config", str(hooks)] * (n % 4 == 0), "--name", f"agent{n}", "--", f"JOB-{n}-")
        mod.screens.append(Screen(argv, mod.project, mod.env, draws=False))
    until(lambda: len(mod.requests()) == 16)
    for path in filter(Path.is_file, installed.rglob("*")):
        path.write_text("this version is gone")
    del mod.env["PYTHONPATH"]
    upgraded.set()
    # A new session is idle for a moment before its work is carried on, so its first request is waited for.
    until(lambda: len({request.session for request in mod.requests()}) == 32)
    until(lambda: [(each["handoffs"], each["state"]) for each in status()] == [(1, "idle")] * 16)
    assert sorted(each["name"] for each in status()) == sorted(f"agent{n}" for n in range(16))
    assert sorted(len(set(re.findall(r"JOB-\d+-", path.read_text()))) for path in mod.saved("session-*")) == [1] * 16
    assert "agent15" in mod.ctx("status").stdout
    mod.screens[0].close()
    assert len(status()) == 15


def test_a_soak_of_100_handoffs_loses_and_leaks_nothing(mod):
    mod.configure("thresholds: {red: 45k}\nhandoff: {note: off}")
    screen = mod.start(draws=True)
    wrapper, samples = psutil.Process(screen.child.pid), []

    def step(n):
        def reply(_):
            samples.append(
                (wrapper.memory_info().rss, wrapper.num_fds(), wrapper.num_threads(), len(wrapper.children()))
            )
            return [*bulk(25_000), bash(f"echo {n} >> steps.log")]

        return reply

    mod.turn("Never touch production.", *map(step, range(100)))
    assert mod.steps_run() == list(range(100)) and len(mod.saved("session-*")) == 100
    assert all("> Never touch production." in request.seen for request in mod.requests()[1:])
    early, late = (tuple(map(min, zip(*part, strict=True))) for part in (samples[20:30], samples[-10:]))
    assert late[0] - early[0] < 3 << 20 and all(
        after <= before + 1 for before, after in zip(early[1:], late[1:], strict=True)
    )
    mod.quit()
    assert not list(mod.home.glob("tmp/wrapclaude*")) and not list(mod.home.rglob(".*.tmp"))


def test_the_demo_reports_its_handoff_and_fails_without_one(mod):
    done = mod.ctx("demo")
    assert done.returncode == 0 and re.search(
        r"yellow.*orange.*handoff .* the same session.*session-[\w-]+\.md", done.stdout, re.S
    )
    mod.env["WRAPCLAUDE_CLAUDE"] = shutil.which("true")
    done = mod.ctx("demo")
    assert done.returncode == 1 and "there was no handoff" in done.stderr


def test_doctor_tries_a_real_handoff_and_names_what_is_in_the_way(every):
    done = every.ctx("doctor")
    assert (
        done.returncode == 0
        and "A trial against a scripted API: handoff" in done.stdout
        and "tokens usable" in done.stdout
    )
    (every.home / ".claude/settings.json").write_text('{"disableAllHooks": true}')
    done = every.ctx("doctor")
    assert done.returncode == 1 and "disableAllHooks" in done.stdout
