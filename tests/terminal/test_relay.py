"""It is just claude: a small program stands in for it, so that every byte and signal can be checked."""

import hashlib
import json
import os
import random
import signal
import subprocess
import sys
import threading

import psutil
import pytest
from screen import Screen
from world import WRAPCLAUDE


@pytest.fixture
def claude(project, home):
    """Writes the stand-in, and returns the environment that finds it."""

    def write(code):
        (path := home / "bin/claude").parent.mkdir(exist_ok=True)
        opening = "import hashlib, json, os, signal, sys, time, tty\n"
        opening += "if sys.argv[1:] == ['--version']: sys.exit(print('2.1.358'))"
        path.write_text(f"#!{sys.executable}\n{opening}\n{code}\n")
        path.chmod(0o755)
        return {
            "HOME": str(home),
            "PATH": f"{path.parent}:/usr/bin:/bin",
            "TERM": "xterm",
            "TMPDIR": str(home),
            "PS1": "$ ",
        }

    return write


@pytest.fixture
def start(project):
    screens = []

    def start(env, command=(WRAPCLAUDE,), **more):
        screens.append(Screen(command, project, env, **more))
        return screens[-1]

    yield start
    for screen in screens:
        screen.close()


def run(env, *arguments, command=WRAPCLAUDE, **more):
    return subprocess.run([command, *arguments], env=env, capture_output=True, text=True, timeout=30, **more)


def test_arguments_pipes_and_the_exit_status_go_through(claude):
    env = claude("print(json.dumps([sys.argv[1:], sys.stdin.read(), os.isatty(1)])); sys.exit(42)")
    typed = ["--future", "a b", "", "$(x)", "-p", "--", "--wrap-config"]
    done = run(env, *typed, input="piped")
    argv, stdin, is_terminal = json.loads(done.stdout)
    assert (argv[2:], stdin, is_terminal, done.returncode, done.stderr) == (typed, "piped", False, 42, "")


@pytest.mark.parametrize("argv", [["mcp", "list"], ["--help"], ["--bg", "go"], ["attach", "7"]])
def test_what_is_no_session_goes_straight_to_claude_even_with_a_bad_policy(claude, project, argv):
    (project / ".wrapclaude.yaml").write_text("nonsense: 1")
    assert json.loads(run(claude("print(json.dumps(sys.argv[1:]))"), *argv).stdout) == argv


def test_a_bad_policy_stops_before_claude_starts(claude, project):
    (project / ".wrapclaude.yaml").write_text("nonsense: 1")
    done = run(claude("print('started')"))
    assert (done.returncode, done.stdout) == (2, "") and "unknown key 'nonsense'" in done.stderr


@pytest.mark.parametrize("how", ["link", "script"])
def test_it_works_when_it_is_itself_named_claude(claude, project, how):
    env, shim = claude("print('the real one')"), project / "claude"
    if how == "link":
        shim.symlink_to(WRAPCLAUDE)
    else:
        shim.write_text(f'#!/bin/sh\nexec {WRAPCLAUDE} "$@"\n')
        shim.chmod(0o755)
    assert run(env | {"PATH": f"{project}:{env['PATH']}"}, "-p", command=shim).stdout == "the real one\n"


def test_a_missing_claude_gets_one_line(home):
    done = run({"HOME": str(home), "PATH": str(home)})
    assert done.returncode == 127 and done.stderr.count("\n") == 1 and "no `claude` on PATH" in done.stderr


def test_a_1_mb_paste_and_a_flood_pass_exactly_and_drain_at_exit(claude, start):
    paste, flood = random.Random(1).randbytes(1 << 20), random.Random(2).randbytes(8 << 20).replace(b"\x1b", b"")
    screen = start(claude(
        "import random, threading\ntty.setraw(0); os.write(1, b'ready')\n"
        "flood = threading.Thread(target=sys.stdout.buffer.write, args=[random.Random(2).randbytes(8 << "
        "20).replace(b'\\x1b', b'')])\n"
        "first = sys.stdin.buffer.read(1); flood.start(); got = first + sys.stdin.buffer.read((1 << 20) - 1); "
        "flood.join()\n"
        "sys.stdout.buffer.write(hashlib.sha256(got).hexdigest().encode())"
    ), draws=False)  # fmt: skip
    assert screen.until(lambda: b"ready" in screen.raw)

    def type_it(rest=memoryview(paste)):  # noqa: B008
        while rest:
            rest = rest[os.write(screen.child.child_fd, rest) :]

    threading.Thread(target=type_it, daemon=True).start()
    assert screen.exit_status(60) == 0
    assert bytes(screen.raw) == b"ready" + flood + hashlib.sha256(paste).hexdigest().encode()


def test_descriptors_and_a_redirected_stderr_are_as_a_shell_leaves_them(claude, start, project):
    env = claude("print('read', open(sys.argv[-1]).read().strip(), os.isatty(2)); print('to a file', file=sys.stderr)")
    screen = start(env, ["/bin/bash", "-c", f"{WRAPCLAUDE} --mcp-config <(echo substituted) 2> errors; cat errors"])
    screen.expect("read substituted False to a file")


def test_keys_typed_before_claude_has_started_are_kept(claude, start):
    screen = start(claude("time.sleep(0.3); print('got', input())"))
    screen.send("typed ahead\r")
    screen.expect("got typed ahead")


def test_resize_and_ctrl_c_reach_claude(claude, start):
    screen = start(claude(
        "signal.pthread_sigmask(signal.SIG_BLOCK, awaited := {signal.SIGWINCH, signal.SIGINT})\n"
        "while print('size', *os.get_terminal_size()) or signal.sigwait(awaited) != signal.SIGINT: pass\n"
        "sys.exit(7)"
    ))  # fmt: skip
    screen.expect("size 140 45")
    screen.child.setwinsize(30, 100)
    screen.expect("size 100 30")
    screen.send("\x03")
    assert screen.exit_status() == 7


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP, signal.SIGINT])
@pytest.mark.parametrize("arguments", [[], ["-p"]])
def test_a_signal_to_us_is_a_signal_to_claude(claude, start, home, number, arguments):
    env = claude(f"signal.signal({int(number)}, signal.SIG_DFL); print('ready', flush=True); time.sleep(60)")
    if arguments:
        process = subprocess.Popen([WRAPCLAUDE, "-p"], env=env, stdout=subprocess.PIPE, start_new_session=True)
        process.stdout.readline()
        process.send_signal(number)
        assert process.wait(20) == -number
    else:
        screen = start(env)
        screen.expect("ready")
        screen.child.kill(number)
        assert screen.exit_status() == 128 + number
    assert not list(home.glob("wrapclaude-*"))


@pytest.mark.parametrize("how", ["the terminal closes", "we are killed"])
def test_no_claude_is_left_behind(claude, start, how):
    screen = start(claude("print('ready'); time.sleep(60)"))
    screen.expect("ready")
    _, child = screen.processes()
    screen.child.ptyproc.fileobj.close() if how == "the terminal closes" else screen.child.kill(signal.SIGKILL)
    for _ in range(100):
        if not psutil.wait_procs([child], timeout=0.1)[1] or child.status() == psutil.STATUS_ZOMBIE:
            return
    pytest.fail("claude is still running")


def test_a_killed_claude_leaves_a_usable_terminal(claude, start):
    env = claude("tty.setraw(0); os.write(1, b'\\x1b[?1049h\\x1b[?1003h\\x1b[?25l'); os.kill(os.getpid(), 9)")
    screen = start(env, ["/bin/bash", "-c", f'{WRAPCLAUDE}; echo "status $?"; stty -a'])
    screen.expect(r"status 137.* icanon")
    assert b"\x1b[?25h\x1b[?1003l\x1b[?1049l" in screen.raw


@pytest.mark.parametrize(
    "code",
    [
        "print('ready'); print('got', input())",
        "print('ready'); os.kill(os.getpid(), signal.SIGSTOP); print('got', input())",
    ],
)
def test_ctrl_z_and_fg(claude, start, code):
    screen = start(claude(code), ["/bin/bash", "--norc", "-i"])
    screen.send(f"{WRAPCLAUDE}\r")
    screen.expect("ready")
    screen.send("" if "SIGSTOP" in code else "\x1a")
    screen.expect("Stopped")
    screen.send("fg\r")
    screen.pump(0.5)
    screen.send("more\r")
    screen.expect("got more")


def test_a_terminal_that_reports_its_size_in_pixels_gets_no_error_from_us(claude, start):
    in_pixels = "import fcntl, struct, termios; fcntl.ioctl(1, termios.TIOCSWINSZ, struct.pack('4H', 24, 80, 640, 384))"
    launch = f"{in_pixels}; import os; os.execv({str(WRAPCLAUDE)!r}, ['wrapclaude'])"
    screen = start(claude("print('started')"), command=(sys.executable, "-c", launch))
    assert screen.exit_status() == 0 and screen.shown == "started"
