"""Making a text short."""

from wrapclaude.text.printable import printable

_NOT_WORTH_CUTTING = 80  # characters: saying what was left out would take as many


def one_line(text: str, most: int = 200) -> str:
    line = " ".join(printable(text[: most * 8]).split())
    return line if len(line) <= most else line[: most - 1] + "…"


def ends(text: str, most: int, where: str = "") -> str:
    """The head and tail of a text that is longer than `most`, saying how much is left out and where it is."""
    if len(text) <= most + _NOT_WORTH_CUTTING:
        return text
    head, tail = head_and_tail(text, most)
    place = f": see {where}" if where else ""
    return f"{head}\n[… {len(text) - len(head) - len(tail):,} characters left out{place} …]\n{tail}"


def head_and_tail(text: str, most: int, head_share: float = 2 / 3) -> tuple[str, str]:
    """Together at most `most` long, and each cut at the end of a line or a word where one is near."""
    head_size = int(most * head_share)
    head, tail = text[:head_size], text[max(head_size, len(text) - (most - head_size)) :]
    if (cut := head.rfind("\n", len(head) * 3 // 4)) > 0 or (cut := head.rfind(" ", -20)) > 0:
        head = head[:cut]
    if (cut := tail.find("\n", 0, len(tail) // 3)) >= 0 or (cut := tail.find(" ", 0, 20)) >= 0:
        tail = tail[cut + 1 :]
    return head, tail
