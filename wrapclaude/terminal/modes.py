"""Following the terminal modes that a program turns on, so that they can be turned off if it dies."""

import re

_SEQUENCE = re.compile(rb"\x1b\[(?:\?([0-9;]{1,40})([hl])|([<>])([0-9;]{0,10})([um]))")
_LONGEST = 45
_ON_BY_DEFAULT = {7, 25}  # line wrap and the cursor
_ALTERNATE_SCREENS = {47, 1047, 1049}
BRACKETED_PASTE = 2004
# For a program whose output was not seen: every mode that Claude Code is known to set.
UNDO_ALL = b"\x1b[<u\x1b[>4m\x1b[?1000;1002;1003;1004;1006;2004;2026;2031l\x1b[?1049l\x1b[?25h\x1b[0m"


class Modes:
    """The modes that a program's output has changed."""

    def __init__(self) -> None:
        self.changed: set[int] = set()  # private modes that are not at their default
        self._keyboards = 0  # entries pushed on the kitty keyboard stack
        self._other_keys = False  # xterm's modifyOtherKeys
        self._carried = b""

    def feed(self, output: bytes) -> None:
        data = self._carried + output
        end = 0
        for found in _SEQUENCE.finditer(data):
            end = found.end()
            numbers, switch, direction, argument, kind = found.groups()
            if switch:
                for mode in map(int, filter(None, numbers.split(b";"))):
                    at_default = (switch == b"h") == (mode in _ON_BY_DEFAULT)
                    (self.changed.discard if at_default else self.changed.add)(mode)
            elif kind == b"u":
                step = 1 if direction == b">" else -int(argument.split(b";")[0] or 1)
                self._keyboards = max(0, self._keyboards + step)
            elif direction == b">" and argument.split(b";")[0] == b"4":
                self._other_keys = argument not in (b"4", b"4;0")
        start = data.rfind(b"\x1b", max(end, len(data) - _LONGEST))
        self._carried = data[start:] if start >= 0 else b""

    def undo(self) -> bytes:
        """What puts the terminal back: nothing, after a program that tidied up by itself."""
        # Each screen has its own keyboard stack, so the screen is left last.
        undoing = b"\x1b[<u" * self._keyboards + (b"\x1b[>4m" if self._other_keys else b"")
        for mode in sorted(self.changed, key=lambda mode: (mode in _ALTERNATE_SCREENS, mode)):
            undoing += b"\x1b[?%d%s" % (mode, b"h" if mode in _ON_BY_DEFAULT else b"l")
        return undoing + b"\x1b[0m" if undoing else b""
