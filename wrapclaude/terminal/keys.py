"""Watching what the user presses, without changing it. When in doubt, there is a draft."""

import re
import time
from collections.abc import Callable

_TOKEN = re.compile(
    rb"\x1b\[M...|\x1b\[[0-?]*[ -/]*[@-~]|\x1b[\]P_^X].*?(?:\x07|\x1b\\)|\x1bO.|\x1b[^\x1b]?|[^\x00-\x1f\x7f]+|.", re.S
)
_UNFINISHED = re.compile(rb"\x1b(?:\[[0-?]{0,40}|[\]P_][^\x07\x1b]{1,500})\Z")
# What the terminal sends by itself: answers to queries, focus, and the mouse.
_NOT_A_KEY = re.compile(rb"\x1b(?:\[(?:[?>].*|<.*|M...|[IO]|[\d;]+[tRn]|.*\$y)|[\]P_^X].+)", re.S)
_ENCODED = re.compile(rb"\x1b\[(?:(\d+)[\d:]*(?:;(\d+)[\d:;]*)?u|27;(\d+);(\d+)~)")
_PASTE_START, _PASTE_END = b"\x1b[200~", b"\x1b[201~"
ESCAPE, CTRL_C = b"\x1b", b"\x03"
_ENTER, _CTRL_S, _CTRL_Z = b"\r", b"\x13", b"\x1a"
# Keys that put nothing in an empty input box: Esc, Shift+Tab, sideways arrows, paging, and Ctrl+B, C, L, O, T, Z.
_HARMLESS = re.compile(rb"[\x1b\x02\x03\x0c\x0f\x14\x1a]|\x1b[\[O][ZCD]|\x1b\[[56]~|\x1b\[9;2u")
_UNCOUNTED = 1 << 30  # so much that no run of backspaces proves the box empty
_SECONDS_TO_HEAR = 3  # of a line that was sent. One that is older, and was not heard of, went to a dialog or a menu.


class Keys:
    """Knows whether the input box may hold a draft, from the keys that went to it."""

    def __init__(self) -> None:
        self.on_press: Callable[[bool], None] = lambda is_escape: None
        self.suspend_at = 0.0
        self.in_dialog = False  # set by whoever knows: a choice made in a dialog is not a draft
        self._typed = 0  # characters since the last Enter
        self._entered = False  # whether something typed was followed by Enter, and may not have been sent
        self._entered_at: list[float] = []  # the last two such lines
        self._stashed = False
        self._pasting = False
        self._carried = b""

    @property
    def may_have_draft(self) -> bool:
        return self._typed > 0 or self._entered or self._stashed

    def submitted(self) -> None:
        """The program took a line. If two were entered just now, it may be the first. A stashed draft comes back."""
        if self._entered:
            self._typed += _UNCOUNTED * self._stashed
            self._entered = sum(time.monotonic() - at < _SECONDS_TO_HEAR for at in self._entered_at) > 1
            self._entered_at, self._stashed = [], False

    def feed(self, data: bytes) -> None:
        data = self._carried + data
        unfinished = _UNFINISHED.search(data, max(0, len(data) - 512))
        cut = unfinished.start() if unfinished else len(data)
        data, self._carried = data[:cut], data[cut:]
        if self._pasting:
            _, end, data = data.partition(_PASTE_END)
            self._pasting = not end
        for found in _TOKEN.finditer(data):
            key = found[0]
            if self._pasting or key == _PASTE_START:
                self._pasting = key != _PASTE_END
                self._typed = _UNCOUNTED
                self.on_press(False)
            elif not _NOT_A_KEY.fullmatch(key):
                self._press(_plain(key))

    def _press(self, key: bytes) -> None:
        self.on_press(key in (ESCAPE, CTRL_C))
        if key == _CTRL_Z:
            self.suspend_at = time.monotonic()

        if key == _ENTER:
            self._enter()
        elif key == _CTRL_S:
            self._stashed = True
        elif key in (b"\x7f", b"\x08"):
            self._typed = max(0, self._typed - 1)
        elif self.in_dialog and not self._typed and (key.startswith(ESCAPE) or (len(key) == 1 and key.isdigit())):
            self.in_dialog = not key.isdigit()  # a digit closes it, and the next may be a draft's
        elif key[0] >= 0x20:
            self._typed += len(key.decode(errors="replace"))
        elif self._typed or not _HARMLESS.fullmatch(key):
            self._typed = _UNCOUNTED

    def _enter(self) -> None:
        if self._typed:
            self._entered, self._entered_at = True, [*self._entered_at[-1:], time.monotonic()]
        self._typed, self.in_dialog = 0, False


def _plain(key: bytes) -> bytes:
    """A key in the kitty or xterm encoding, as an ordinary terminal would send it."""
    found = _ENCODED.fullmatch(key)
    if not found or len(key) > 30:
        return key
    code, modifiers = int(found[1] or found[4]), (int(found[2] or found[3] or 1) - 1) & 0b111111  # less the locks
    if code < 128 and modifiers == 0:
        return bytes([code])
    return bytes([code & 0x1F]) if modifiers == 4 and 97 <= code <= 122 else key
