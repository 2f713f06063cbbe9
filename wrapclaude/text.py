"""Making other people's text safe and short."""

import re

_ESCAPES = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]{0,2000}(?:\x07|\x1b\\))")
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_LINE_BREAKS = "\r\x0b\x0c\x85\u2028\u2029"


def printable(text: str) -> str:
    """The text with nothing in it that a terminal would act on, and with newline as its only line break."""
    if not _CONTROLS.search(text):
        return text
    plain = _ESCAPES.sub("", text.replace("\r\n", "\n"))
    return _CONTROLS.sub(lambda found: "\n" if found[0] in _LINE_BREAKS else "", plain)


def one_line(text: str, most: int = 200) -> str:
    line = " ".join(printable(text[: most * 8]).split())
    return line if len(line) <= most else line[: most - 1] + "…"


def ends(text: str, most: int, where: str = "") -> str:
    """The head and tail of a text that is longer than `most`, saying how much is left out and where it is."""
    if len(text) <= most + 80:  # less than that would not pay for saying so
        return text
    head, tail = text[: most * 2 // 3], text[len(text) - most // 3 :]
    # At the end of a line, where one is near.
    head = head[:cut] if (cut := head.rfind("\n", len(head) * 3 // 4)) > 0 else head
    tail = tail[cut + 1 :] if (cut := tail.find("\n", 0, len(tail) // 3)) >= 0 else tail
    place = f": see {where}" if where else ""
    return f"{head}\n[… {len(text) - len(head) - len(tail):,} characters left out{place} …]\n{tail}"


def thousands(tokens: float) -> str:
    return f"{tokens / 1000:.0f}k" if tokens >= 9500 else f"{tokens / 1000:.1f}k"


def bar(percent: float) -> str:
    full = min(10, round(percent / 10))
    return "▰" * full + "▱" * (10 - full)


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "s")
