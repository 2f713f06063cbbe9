"""How many tokens the next request would have."""

from collections import Counter, deque

from wrapclaude.context.records import Compacted, Entered, Record, Sent, Usage

IMAGE_TOKENS = 1500
REPLIES, ATTACHMENTS, MESSAGES = "replies", "attachments", "messages"
BASELINE = "system prompt, tools and rules"
# What a session starts from, before its own usage calibrates it: tokens a piece, trusted as if seen on so many.
_FIRST_RATIO, _FIRST_PIECES = 0.8, 300
_FRAMING_PIECES = 30  # the wrapping of each message or result
_MEMORY = 0.9  # how much of the calibration is kept at each step

_LETTERS = bytes(range(65, 91)) + bytes(range(97, 123))
_DIGITS, _SPACES = b"0123456789", b" \t\r\n"
_NOT_MARKS = _LETTERS + _DIGITS + _SPACES + bytes(range(0x80, 0xC0))  # the last are UTF-8's continuation bytes
_RUNS = [
    (bytes(ord("x") if byte in members else ord(" ") for byte in range(256)), b"x" * longest)
    for members, longest in ((_LETTERS, 6), (_DIGITS, 3), (_SPACES, 0))
]


def pieces(text: str) -> int:
    """Count runs of up to 6 letters, of up to 3 digits, of white space, and single marks, without a Python loop."""
    data = text.encode(errors="replace")
    count = len(data.translate(None, _NOT_MARKS))
    for table, full_run in _RUNS:
        marked = b" " + data.translate(table)
        count += marked.count(b" x")
        if full_run:
            count += marked.replace(b" x", b" ").count(full_run)
    return count


class Gauge:
    """The last reported usage, output included, plus an estimate of what has entered since that request left."""

    def __init__(self) -> None:
        self.baseline = 0  # what an empty conversation weighs
        self.accepted = 0  # the size of the last request that was answered
        self.steps = 0  # replies in this window
        self.filled_by: Counter[str] = Counter()
        self.unwritten = 0  # tokens that the link knows of, and will report properly later
        self._input = self._output = 0
        self._in_request = self._since_request = self._in_reply = 0.0  # pieces
        self._awaiting_usage = False
        self._conversation_sent = 0
        self._from_empty = True
        self._seen_tokens, self._seen_pieces = _FIRST_RATIO * _FIRST_PIECES, float(_FIRST_PIECES)
        self._growth: deque[int] = deque(maxlen=10)

    @property
    def tokens(self) -> int:
        return self._reported() + round((self._in_request + self._since_request) * self._ratio) + self.unwritten

    @property
    def unread(self) -> int:
        """Tokens that have entered since the model last replied."""
        return round((self._in_request + self._since_request) * self._ratio) + self.unwritten

    @property
    def growth(self) -> float:
        """Tokens a step, of late."""
        return sum(self._growth) / len(self._growth) if self._growth else 0

    @property
    def largest_step(self) -> int:
        return max(*self._growth, self._output, 0)

    def estimate(self, text: str, images: int = 0) -> int:
        return round((pieces(text) + _FRAMING_PIECES) * self._ratio) + images * IMAGE_TOKENS

    def restart(self, tokens: int | None = None) -> None:
        """Begin a window: an empty one, or one that is known to hold `tokens`."""
        self._input, self._output = self.baseline if tokens is None else tokens, 0
        self._in_request = self._since_request = self._in_reply = self.steps = self.unwritten = 0
        self._from_empty = tokens is None
        self.filled_by.clear()

    def add(self, record: Record) -> None:
        match record:
            case Entered(kind=kind, text=text, images=images):
                weight = pieces(text) + _FRAMING_PIECES * (kind != REPLIES) + images * IMAGE_TOKENS / self._ratio
                # What Claude Code attaches to a window's first request, such as CLAUDE.md, is part of the baseline.
                if kind != ATTACHMENTS or self.steps or not self._from_empty:
                    self.filled_by[kind] += round(weight * self._ratio)
                if kind == REPLIES:
                    self._in_reply += weight
                else:
                    self._since_request += weight
            case Sent():
                # Tools run while the reply streams, so results can enter before its usage comes.
                self._input, self._output = self._reported(), 0
                self._in_request += self._since_request
                self._since_request = self._in_reply = 0
                self._awaiting_usage, self._conversation_sent = True, self.filled_by.total()
            case Usage():
                self._report(record)
            case Compacted():
                self.restart()

    @property
    def _ratio(self) -> float:
        return self._seen_tokens / self._seen_pieces

    def _reported(self) -> int:
        # Up to 2.1.87 a transcript often has a placeholder for the output.
        written = round(self._in_reply * self._ratio)
        return (self._input or self.baseline) + (self._output if self._output > written / 3 else written)

    def _report(self, usage: Usage) -> None:
        if self._awaiting_usage:
            self._awaiting_usage = False
            grown = usage.input - self._input
            if self.steps:
                self._growth.append(max(0, grown + usage.output))
                # Context also moves for reasons that no row shows, and those steps teach nothing.
                if 0.3 * self._in_request < grown < 2.5 * self._in_request:
                    self._seen_tokens = self._seen_tokens * _MEMORY + grown
                    self._seen_pieces = self._seen_pieces * _MEMORY + self._in_request
            elif self._from_empty:
                self.baseline = max(0, usage.input - self._conversation_sent)
                self._growth.append(usage.output)
            self.steps += 1
            self._in_request = 0
        self._input, self._output, self.accepted = usage.input, usage.output, usage.input
