"""A user's terminal: a command in a PTY, keys typed into it, and the screen that it draws."""

import contextlib
import re
import time

import pexpect
import psutil
import pyte

# pyte takes the kitty keyboard protocol and xterm's modifyOtherKeys for text attributes.
UNKNOWN_TO_PYTE = re.compile(rb"\x1b\[[<>=?][0-9;]*[umq]")


class Screen:
    def __init__(self, command, cwd, env, rows=45, columns=140, draws=True):
        self.screen = pyte.Screen(columns, rows)
        self.stream = pyte.ByteStream(self.screen) if draws else None
        self.raw = bytearray()
        self.child = pexpect.spawn(
            str(command[0]), list(map(str, command[1:])), cwd=cwd, env=env, dimensions=(rows, columns)
        )
        self.child.delaybeforesend = None

    @property
    def shown(self):
        return "\n".join(line.rstrip() for line in self.screen.display if line.strip())

    def processes(self):
        with contextlib.suppress(psutil.Error):
            root = psutil.Process(self.child.pid)
            return [root, *root.children(recursive=True)]
        return []

    def read(self, seconds=0.02):
        """False once the terminal has closed."""
        try:
            data = self.child.read_nonblocking(65536, seconds)
        except pexpect.TIMEOUT:
            return True
        except pexpect.EOF:
            return False
        self.raw += data
        if self.stream:
            self.stream.feed(UNKNOWN_TO_PYTE.sub(b"", data))
        return True

    def until(self, holds, seconds=60):
        deadline = time.monotonic() + seconds
        while not holds():
            if time.monotonic() > deadline or not self.read():
                return bool(holds())
        return True

    def pump(self, seconds):
        self.until(lambda: False, seconds)

    def expect(self, pattern, seconds=30):
        found = self.until(lambda: re.search(pattern, " ".join(self.shown.split())), seconds)
        assert found, f"no {pattern!r} on the screen:\n{self.shown}"

    def send(self, keys):
        self.child.send(keys)

    def resize(self, rows, columns):
        self.screen.resize(rows, columns)
        self.child.setwinsize(rows, columns)

    def submit(self, prompt):
        self.send(prompt)
        self.expect(re.escape(prompt[-20:].strip()))
        self.pump(0.3)
        self.send("\r")

    def press(self, key):
        """In a dialog, which may be slow to draw, and ignores keys for a moment once it has."""
        self.pump(0.4)
        before = self.shown
        self.send(key)
        self.until(lambda: self.shown != before, 10)

    def rewind(self, prompts):
        """In the list of /rewind, go back so many prompts."""
        self.expect(r"❯ \(current\)")
        for key in ["\x1b[A"] * prompts + ["\r"]:
            self.press(key)
        self.expect("Restore conversation")
        self.press("\r")

    def click(self, label):
        self.expect(re.escape(label))
        row, line = next((n, line) for n, line in reversed(list(enumerate(self.screen.display))) if label in line)
        place = f"0;{line.index(label) + 2};{row + 1}"
        self.send(f"\x1b[<{place}M\x1b[<{place}m")

    def exit_status(self, seconds=20):
        """As a shell would give it."""
        self.pump(seconds)
        self.child.wait()
        return self.child.exitstatus if self.child.signalstatus is None else 128 + self.child.signalstatus

    def close(self):
        for process in self.processes():
            with contextlib.suppress(psutil.Error):
                process.kill()
        self.child.close(force=True)
