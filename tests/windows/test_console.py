"""Native Windows: these run there, and under Wine by windows/check-under-wine.sh."""

import ctypes
import json
import subprocess
import sys
import threading
from pathlib import Path

import psutil
import pytest

from wrapclaude.app import threshold_hooks
from wrapclaude.model.policy import Hook
from wrapclaude.system import files

pytestmark = pytest.mark.skipif(sys.platform != "win32", reason="needs Windows")
RUNNER = """
import os, sys
from wrapclaude.terminal.runner import Launch, exit_like, for_this_terminal
exit_like(for_this_terminal(True).run(Launch([sys.executable, "-c", *sys.argv[1:]], dict(os.environ)), lambda: None))
"""


def wrapped(code, *arguments, **more):
    return subprocess.Popen([sys.executable, "-c", RUNNER, code, *arguments], stdout=subprocess.PIPE, text=True, **more)


@pytest.mark.parametrize("status", [0, 42, 0xC0000005])
def test_arguments_and_the_exit_code_are_kept(status):
    typed = ["a b", 'say "x" & y', "C:\\café\\", ""]
    process = wrapped(
        f"import ctypes, json, sys; print(json.dumps(sys.argv[1:]), flush=True); "
        f"ctypes.windll.kernel32.ExitProcess(ctypes.c_uint({status}))",
        *typed,
    )
    assert json.loads(process.communicate()[0]) == typed and process.returncode == status


def test_no_orphan_is_left_when_we_are_killed():
    process = wrapped("import os, time; print(os.getpid(), flush=True); time.sleep(60)")
    child = psutil.Process(int(process.stdout.readline()))
    process.kill()
    assert not psutil.wait_procs([child], timeout=10)[1]


def test_the_code_page_and_the_console_mode_are_restored():
    kernel = ctypes.windll.kernel32
    if not kernel.GetConsoleOutputCP():
        pytest.skip("there is no console")
    import msvcrt

    with Path("CONIN$").open("r+b", buffering=0) as console:

        def state():
            mode = ctypes.c_uint()
            assert kernel.GetConsoleMode(ctypes.c_void_p(msvcrt.get_osfhandle(console.fileno())), ctypes.byref(mode))
            return kernel.GetConsoleOutputCP(), mode.value

        before = state()
        spoil = "import ctypes, msvcrt; k = ctypes.windll.kernel32\n"
        spoil += "print(k.SetConsoleOutputCP(866), k.SetConsoleMode(ctypes.c_void_p(msvcrt.get_osfhandle(0)), 0))"
        assert wrapped(spoil, stdin=console).communicate()[0].split() == ["1", "1"]
        assert state() == before


def test_a_file_that_another_program_holds_open_for_a_moment_is_still_replaced(project):
    files.write(path := project / "held.md", b"old")
    held = path.open()
    threading.Timer(0.03, held.close).start()
    files.write(path, b"new")
    assert path.read_bytes() == b"new"


def test_a_threshold_hook_runs_with_its_input(project):
    hook = Hook(
        None,
        sys.executable,
        args=("-c", "import os, sys; print(sys.stdin.read(), os.path.isdir(os.environ['CLAUDE_PROJECT_DIR']))"),
    )
    assert threshold_hooks.run(hook, {}, project).text == "{} True"
