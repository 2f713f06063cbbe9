"""How many tokens the next request would have."""

import copy
import string
from collections import Counter, deque

from wrapclaude.model.readings import ATTACHMENTS, REPLIES, SUMMARY, Emptied, Entered, Reading, RequestSent, Usage

# What a session starts from, before its own usage calibrates it: tokens a piece, trusted as if seen on so many.
_FIRST_RATIO, _FIRST_PIECES = 1.2, 300
_FRAMING_PIECES = 20  # the wrapping of each message or result
_MEMORY = 0.9  # how much of the calibration is kept at each step

_CONTINUATIONS = bytes(range(0x80, 0xC0))  # without them, UTF-8 has one byte for each character


def _table(others: str, kinds: dict[str, str]) -> bytes:
    """For `bytes.translate`: the character that stands for each byte's kind."""
    return bytes(ord(next((kind for kind in kinds if chr(byte) in kinds[kind]), others)) for byte in range(256))


_KINDS = _table("x", {"a": string.ascii_lowercase, "0": string.digits, ".": string.punctuation, " ": string.whitespace})
_SPACING = _table("x", {" ": " ", "\n": "\t\r\n"})


def pieces(text: str) -> int:
    """About what a tokenizer would cut a text into, counted without a Python loop.

    A piece is four small letters, up to three digits, up to two marks, a line break or a gap, or any other character,
    such as a capital. A single space is none, since it goes with the word after it.
    """
    data = text.encode(errors="replace")
    kinds, spacing = data.translate(_KINDS, _CONTINUATIONS).replace(b"000", b"x"), data.translate(_SPACING)
    letters, pairs = kinds.count(b"a"), kinds.count(b"00") + kinds.count(b"..")
    gaps = spacing.count(b"x\n") + spacing.count(b"x  ")
    return len(kinds) - kinds.count(b" ") - letters * 3 // 4 - pairs + gaps


class Gauge:
    """The last reported usage, output included, plus an estimate of what has entered since that request left."""

    def __init__(self) -> None:
        self.baseline = 0  # what an empty conversation weighs
        self.accepted = 0  # the size of the last request that was answered
        self.steps = 0  # replies in this window
        self.filled_by: Counter[str] = Counter()
        self.holds_media = False
        self.pending = 0  # tokens that the link knows of, and will give readings for later
        self._input = self._output = self._grown = 0
        self._in_request = self._since_request = self._in_reply = 0.0  # pieces
        self._awaiting_usage = False
        self._conversation_sent = 0
        self._from_empty = True
        self._seen_tokens, self._seen_pieces = _FIRST_RATIO * _FIRST_PIECES, float(_FIRST_PIECES)
        self._growth: deque[int] = deque(maxlen=10)

    @property
    def tokens(self) -> int:
        return self._reported() + self.unread

    @property
    def unread(self) -> int:
        """Tokens that have entered since the model last replied."""
        return round((self._in_request + self._since_request) * self._ratio) + self.pending

    @property
    def growth(self) -> float:
        """Tokens a step, of late."""
        return sum(self._growth) / len(self._growth) if self._growth else 0

    @property
    def largest_step(self) -> int:
        return max(*self._growth, self._output, 0)

    def estimate(self, text: str, media_tokens: int = 0) -> int:
        return round((pieces(text) + _FRAMING_PIECES) * self._ratio) + media_tokens

    def emptied(self) -> Gauge:
        """The gauge of the next window, which keeps only the baseline and what has been learnt about estimates."""
        following = copy.copy(self)
        following.restart()
        return following

    def restart(self, tokens: int | None = None) -> None:
        """Count afresh: from an empty context, or from one that is known to hold `tokens`."""
        self._from_empty = tokens is None
        self._input, self._output = self.baseline if tokens is None else tokens, 0
        self._in_request = self._since_request = self._in_reply = self.steps = self.pending = 0
        self.filled_by, self.holds_media, self._awaiting_usage = Counter(), False, False

    def start_with(self, briefing: int) -> None:
        """The window opens with so many tokens from the last one, which no reading will show."""
        self.restart(self.baseline + briefing)
        self.filled_by[SUMMARY] = briefing

    def add(self, reading: Reading) -> None:
        match reading:
            case Entered():
                self._enter(reading)
            case RequestSent():
                if self._awaiting_usage:
                    self._count_unreported_step()
                # Tools run while the reply streams, so results can enter before its usage comes.
                self._input, self._output = self._reported(), 0
                self._in_request += self._since_request
                self._since_request = self._in_reply = 0
                self._awaiting_usage, self._conversation_sent = True, self.filled_by.total()
            case Usage():
                self._report(reading)
            case Emptied():
                # A compaction keeps the last exchange, which no reading shows. It is no part of the baseline.
                self.restart(self.baseline or None)

    def _enter(self, entered: Entered) -> None:
        weight = pieces(entered.text) + entered.media_tokens / self._ratio
        self.holds_media |= entered.media_tokens > 0
        if entered.kind == REPLIES:
            self._in_reply += weight
        else:
            weight += _FRAMING_PIECES
            self._since_request += weight
        # What Claude Code attaches to a window's first request, such as CLAUDE.md, is part of the baseline.
        is_baseline = entered.kind == ATTACHMENTS and self._from_empty and not self.steps
        if not is_baseline:
            self.filled_by[entered.kind] += round(weight * self._ratio)

    @property
    def _ratio(self) -> float:
        return self._seen_tokens / self._seen_pieces

    @property
    def _written(self) -> int:
        """An estimate of the latest reply."""
        return round(self._in_reply * self._ratio)

    def _reported(self) -> int:
        # The output is estimated while it is not known, or where an old transcript has a placeholder for it.
        output = self._output if self._output > self._written / 3 else self._written
        return (self._input or self.baseline) + output

    def _count_unreported_step(self) -> None:
        """Some gateways report no usage, or zeros. Then the estimate stands for it."""
        sent = round(self._in_request * self._ratio)
        self._input, self._in_request = (self._input or self.baseline) + sent, 0
        self._growth.append(sent + self._written)
        self.steps += 1

    def _report(self, usage: Usage) -> None:
        """A reply may report more than once, and its output only the second time."""
        if self._awaiting_usage:
            self._awaiting_usage = False
            self._calibrate(usage.input)
            self._growth.append(0)
            self.steps += 1
            self._in_request = 0
        self._input, self._output, self.accepted = usage.input, usage.output, usage.input
        if self._growth:
            self._growth[-1] = max(0, self._grown + (usage.output or self._written))

    def _calibrate(self, accepted: int) -> None:
        self._grown = accepted - self._input if self.steps else 0
        # Context also moves for reasons that no row shows, and those steps teach nothing.
        if self.steps and 0.3 * self._in_request < self._grown < 2.5 * self._in_request:
            self._seen_tokens = self._seen_tokens * _MEMORY + self._grown
            self._seen_pieces = self._seen_pieces * _MEMORY + self._in_request
        elif not self.steps and self._from_empty:
            self.baseline = max(0, accepted - self._conversation_sent)
