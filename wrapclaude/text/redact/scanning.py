"""What the finders share.

All archived text passes through them, so they keep two rules. A pattern is tried only where its cue stands, since
searching for plain text is many times faster than for a pattern. And a try that fails reads only a bounded stretch,
while one that succeeds is not read again, so that time is linear whatever the text.
"""

import re
from collections.abc import Callable, Iterator
from functools import cache
from typing import NamedTuple

type Span = tuple[int, int]

# What a tool puts before a file's own line: the number in a Read or a grep, and the mark of a diff.
MARGIN = r"(?: [ ]{0,8} \d{1,7} [→\t:|-] | [\w./-]{1,100} [:-] \d{1,7} [:-] )? [+>-]?"
QUOTE = r"""(?: \\{0,7} ["'`] )"""  # with the backslashes that it has inside a JSON string
LINE_BREAK = rf"(?: \n{{1,4}} {MARGIN} [ \t]{{0,40}}+ )"

# Each is replaced by as many characters, so that positions carry over.
_ESCAPES = {"\\n": "\n\n", "\\r": "\n\n", "\\t": "  ", "\\u0026": "&&&&&&"}


class Text(NamedTuple):
    """A text made ready for searching. Both forms have the positions of the original."""

    plain: str  # with the line breaks of a JSON string made real, so that a file inside one reads as a file
    folded: str  # in lower-case ASCII, for finding cues

    @classmethod
    def of(cls, original: str) -> Text:
        plain = original.replace("\r", "\n")
        if "\\" in plain:
            for escape, meaning in _ESCAPES.items():
                plain = plain.replace(escape, meaning)
        return cls(plain, plain.lower() if plain.isascii() else plain.encode("ascii", "replace").lower().decode())

    def line_before(self, position: int, most: int = 200) -> str:
        return self.plain[max(0, position - most) : position].rpartition("\n")[2]


@cache
def pattern(source: str) -> re.Pattern[str]:
    """A verbose pattern, compiled when it is first needed: most never are, and compiling all would slow the launch."""
    return re.compile(source, re.VERBOSE)


def at_each(cue: str, text: Text, secrets_at: Callable[[Text, int], list[Span]]) -> Iterator[Span]:
    """Looks for secrets wherever a cue stands, except inside one that has been found."""
    position = text.folded.find(cue)
    while position >= 0:
        spans = secrets_at(text, position)
        yield from spans
        position = text.folded.find(cue, max(position + 1, spans[-1][1]) if spans else position + 1)
