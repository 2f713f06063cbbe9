"""Running the child in a PTY, and relaying bytes unchanged between it and the user's terminal."""

import os
import select
import signal
import sys
import time
from collections.abc import Callable
from contextlib import suppress

from wrapclaude.terminal.keys import CTRL_C, ESCAPE, Keys
from wrapclaude.terminal.modes import BRACKETED_PASTE, Modes
from wrapclaude.terminal.runner import Launch, Runner

assert sys.platform != "win32"
import fcntl  # noqa: E402
import termios  # noqa: E402
import tty  # noqa: E402

from wrapclaude.terminal.pty_child import PtyChild  # noqa: E402

STDIN, STDOUT = 0, 1
CHUNK = 65536
LOCAL_FLAGS = 3  # their place in what tcgetattr returns
SECONDS_HELD_AT_MOST, SECONDS_HELD_ONCE_STARTED = 10, 3
_ENCODED_ESCAPE = b"\x1b[27u"
# Claude Code drops a chord whose two keys it reads at once, as they can come over a slow connection.
_OUR_CHORDS, _SECONDS_IN_A_CHORD = (b"\x18g", b"\x18n"), 0.04


class Relay(Runner):
    """Passes keys one way and output the other, and can hold keys back while one child gives way to the next."""

    keys: Keys

    def __init__(self) -> None:
        super().__init__(interactive=True)
        self.keys = Keys()
        self._settings = termios.tcgetattr(STDIN)
        self._modes = Modes()
        self._typed = bytearray()  # not yet taken by the child
        self._kept_back = bytearray()
        self._held_until = 0.0
        self._released = False
        self._awaiting_successor = False
        self._terminal_open = True
        self._recent_output = b""
        self._pty = -1
        self._woken, self._wake = os.pipe()
        os.set_blocking(self._wake, False)

    def run(self, launch: Launch, started: Callable[[], None]) -> int:
        signal.set_wakeup_fd(self._wake, warn_on_full_buffer=False)
        # A child gets SIGWINCH as its size is set. It has closed that pipe by then, and Python would print the error.
        os.register_at_fork(after_in_child=lambda: signal.set_wakeup_fd(-1))
        for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGUSR1, signal.SIGUSR2):
            signal.signal(number, self._pass_on)
        for number in (signal.SIGCHLD, signal.SIGWINCH, signal.SIGTSTP):
            signal.signal(number, lambda *_: None)  # these are acted on in the loop
        tty.setraw(STDIN, termios.TCSANOW)  # not the default, which throws away what was typed ahead
        try:
            return super().run(launch, started)
        finally:
            self._restore_terminal()

    def hold_input(self, held: bool) -> None:
        self._held_until = time.monotonic() + SECONDS_HELD_AT_MOST if held else 0
        self._released = not held
        os.write(self._wake, b"\0")

    def _run_one(self, launch: Launch, started: Callable[[], None]) -> int:
        child = self.child = PtyChild(launch, self._settings)
        self._pty = child.fd
        try:
            self._copy_size()
            self._awaiting_successor = self._held_until > 0
            if self.told_to_end:
                child.terminate()
            started()
            while (status := child.poll()) is None:
                self._relay_once()
            # What is left is read to its end, within reason: a child's child may write for ever.
            for _ in range(256):
                if not self._show_output():
                    break
            self._write(self._modes.undo())
            self._modes = Modes()
            return status
        finally:
            child.close()

    def _relay_once(self) -> None:
        held_for = self._held_until - time.monotonic()
        if self._held_until and held_for <= 0:
            # Nobody said that it is safe, so this may be a dialog. What was typed for the input box waits for that.
            self._kept_back, self._typed, self._held_until = self._kept_back + self._typed, bytearray(), 0
        if self._released:
            self._released, self._kept_back, self._typed = False, bytearray(), self._kept_back + self._typed
        reading = [self._woken, self._pty]
        if self._terminal_open and len(self._typed) < CHUNK:
            reading.append(STDIN)
        writing = [self._pty] if self._typed and held_for <= 0 else []
        # select, since poll and kqueue do not work on a terminal on macOS.
        readable, writable, _ = select.select(reading, writing, [], held_for if held_for > 0 else None)
        if self._woken in readable:
            self._on_signals(os.read(self._woken, CHUNK))
        if STDIN in readable:
            self._take_keys()
        elif writable:
            self._give_keys()
        if self._pty in readable:
            self._show_output()

    def _take_keys(self) -> None:
        try:
            data = os.read(STDIN, CHUNK)
        except BlockingIOError:
            return
        except OSError:
            data = b""
        if not data:
            self._hang_up()
            return
        if not (self._held_until or self._released):
            self._typed += data
            self._give_keys()
            return
        # Only a pause tells a plain Esc from the start of a sequence, and keys that are held lose their pauses.
        self._typed += _ENCODED_ESCAPE if data == ESCAPE else data
        if data in (ESCAPE, _ENCODED_ESCAPE, CTRL_C):
            self.keys.on_press(True)

    def _give_keys(self) -> None:
        # Keys are noted as the child gets them: one that is held back is no draft of this child's.
        with suppress(BlockingIOError):
            suspend_at = self.keys.suspend_at
            is_chord = self._typed in _OUR_CHORDS
            given = os.write(self._pty, self._typed[: 1 if is_chord else CHUNK])
            if is_chord:
                time.sleep(_SECONDS_IN_A_CHORD)
            self.keys.feed(bytes(self._typed[:given]))
            del self._typed[:given]
            if self.keys.suspend_at != suspend_at and self._child_left_raw_mode():
                self._suspend()

    def _show_output(self) -> bool:
        try:
            data = os.read(self._pty, CHUNK)
        except OSError:
            return False
        self._write(data)
        self._modes.feed(data)
        if self._awaiting_successor and BRACKETED_PASTE in self._modes.changed:
            self._awaiting_successor = False  # it reads keys now
            self._held_until = min(self._held_until, time.monotonic() + SECONDS_HELD_ONCE_STARTED)
        seen, self._recent_output = self._recent_output + data, data[-64:]
        for words, heard in list(self.cues.items()):  # another thread may add one
            if words.search(seen):
                heard()
        # The kernel does not stop a session leader for SIGTSTP, so the child only says that it is suspended.
        asked = time.monotonic() - self.keys.suspend_at < 5 and BRACKETED_PASTE not in self._modes.changed
        if asked and b"suspended" in seen:
            time.sleep(0.05)  # it has yet to start listening for SIGCONT
            self._suspend()
        return bool(data)

    def _write(self, data: bytes) -> None:
        view = memoryview(data)
        while view and self._terminal_open:
            try:
                view = view[os.write(STDOUT, view) :]
            except BlockingIOError:  # another program left the terminal non-blocking
                select.select([], [STDOUT], [])
            except OSError:
                self._hang_up()

    def _on_signals(self, numbers: bytes) -> None:
        if signal.SIGWINCH in numbers:
            self._copy_size()
        if signal.SIGTSTP in numbers or (signal.SIGCHLD in numbers and self._child_is_stopped()):
            self._suspend()

    def _child_is_stopped(self) -> bool:
        if not self.child:
            return False
        with suppress(ChildProcessError):  # it has ended. Unlike waitpid, this leaves its exit status alone.
            return os.waitid(os.P_PID, self.child.pid, os.WSTOPPED | os.WNOHANG | os.WNOWAIT) is not None
        return False

    def _child_left_raw_mode(self) -> bool:
        return bool(termios.tcgetattr(self._pty)[LOCAL_FLAGS] & termios.ISIG)

    def _suspend(self) -> None:
        """Stop the child and ourselves, as one job of the user's shell, until `fg`."""
        assert self.child
        self.keys.suspend_at = 0
        with suppress(ProcessLookupError):
            os.killpg(self.child.pid, signal.SIGSTOP)
        while self._show_output():
            pass
        self._restore_terminal()
        handler = signal.signal(signal.SIGTSTP, signal.SIG_DFL)
        os.kill(0, signal.SIGTSTP)
        signal.signal(signal.SIGTSTP, handler)
        with suppress(termios.error):
            tty.setraw(STDIN, termios.TCSANOW)
        self._copy_size()
        with suppress(ProcessLookupError):
            os.killpg(self.child.pid, signal.SIGCONT)

    def _hang_up(self) -> None:
        self._terminal_open = False
        self._pass_on(signal.SIGHUP)

    def _copy_size(self) -> None:
        with suppress(OSError):
            fcntl.ioctl(self._pty, termios.TIOCSWINSZ, fcntl.ioctl(STDOUT, termios.TIOCGWINSZ, bytes(8)))

    def _restore_terminal(self) -> None:
        with suppress(termios.error):
            termios.tcsetattr(STDIN, termios.TCSADRAIN, self._settings)
