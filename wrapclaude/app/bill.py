"""What a recording's requests cost, and what they would have cost in a replay, in units of one input token's price."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from msgspec import Struct
from msgspec.structs import replace

from wrapclaude.claude.transcript.parser import Record
from wrapclaude.model.readings import Emptied, RequestSent, Usage

READ, OUTPUT = 0.1, 5
FIVE_MINUTES, AN_HOUR = 300, 3600
WRITE = {FIVE_MINUTES: 1.25, AN_HOUR: 2}  # by how long the cache lasts
NOTE_TOKENS = 500  # the model is asked for at most 300 words
_LEAST_SHARE_REWRITTEN = 0.25  # the system prompt may still be cached, by another session


class Request(Struct):
    """One request as it was recorded."""

    usage: Usage
    lifetime: int = FIVE_MINUTES  # of the cache that it left
    lapsed_at: float | None = None  # when the cache ran out, if that made this request write it again
    rewritten: int = 0  # the tokens that it would otherwise have read

    @property
    def identity(self) -> tuple[str, str]:
        """The same in each transcript that holds a copy of it, as a branched session's does."""
        return self.usage.reply_id, self.usage.time

    @property
    def write_price(self) -> float:
        if not self.usage.cache_written:
            return WRITE[self.lifetime]
        share = self.usage.written_for_an_hour / self.usage.cache_written
        return share * WRITE[AN_HOUR] + (1 - share) * WRITE[FIVE_MINUTES]

    def price(self, tokens: int, read: int) -> float:
        """Had it been of this size, with so much of it found in the cache."""
        usage = self.usage
        uncached = min(tokens - read, usage.input - usage.cache_read - usage.cache_written)
        is_cached = usage.cache_read or usage.cache_written
        written = (tokens - read - uncached) * (self.write_price if is_cached else 1)
        return uncached + written + read * READ + usage.output * OUTPUT


def requests_in(records: Iterable[Record]) -> list[Request]:
    """One for each RequestSent."""
    found: list[Request] = []
    after_emptying = {0}
    for record in records:
        if isinstance(record, RequestSent):
            found.append(Request(Usage(0, 0)))
        elif isinstance(record, Emptied):
            after_emptying.add(len(found))
        elif isinstance(record, Usage) and found:  # each row of a reply reports again, with the output so far
            found[-1].usage = replace(record, output=max(record.output, found[-1].usage.output))
    for number, request in enumerate(found):
        if request.usage.cache_written:
            request.lifetime = AN_HOUR if request.usage.written_for_an_hour else FIVE_MINUTES
        elif number:
            request.lifetime = found[number - 1].lifetime
        if number not in after_emptying:
            _find_lapse(found[number - 1], request)
    return found


def _find_lapse(before: Request, request: Request) -> None:
    """A pause alone proves nothing, and nor does a write alone: a change of model or tools causes one too."""
    cached = before.usage.cache_read + before.usage.cache_written
    rewritten = min(request.usage.cache_written, cached - request.usage.cache_read)
    then, now = seconds(before.usage.time), seconds(request.usage.time)
    if then and now and now - then > before.lifetime and rewritten > cached * _LEAST_SHARE_REWRITTEN:
        request.lapsed_at, request.rewritten = then + before.lifetime, rewritten


def seconds(timestamp: str) -> float | None:
    try:
        return datetime.fromisoformat(timestamp).timestamp()
    except ValueError, OverflowError, OSError:
        return None


@dataclass
class Bill:
    """The two costs side by side. Bills add up, field by field."""

    recorded: float = 0
    rewriting: float = 0  # the part of `recorded` that wrote a lapsed cache again
    pauses: int = 0  # after which it did
    replayed: float = 0
    notes: float = 0  # the part of `replayed` that asked for notes

    def __add__(self, other: Bill) -> Bill:
        return Bill(**{name: value + getattr(other, name) for name, value in vars(self).items()})

    def add_request(self, request: Request, tokens: int, baseline: int, follows_a_handoff: bool) -> None:
        """`tokens` is its size in the replay."""
        usage = request.usage
        self.recorded += request.price(usage.input, usage.cache_read)
        self.rewriting += request.rewritten * request.write_price
        self.pauses += bool(request.rewritten)
        # What handoffs freed comes off what was read, down to the system prompt, and then off what was written.
        read = max(usage.cache_read - (usage.input - tokens), min(usage.cache_read, baseline))
        self.replayed += request.price(tokens, 0 if follows_a_handoff else min(read, tokens))

    def add_note(self, tokens: int, is_cached: bool) -> None:
        price = tokens * (READ if is_cached else 1) + NOTE_TOKENS * OUTPUT
        self.notes += price
        self.replayed += price

    def as_data(self) -> dict[str, float]:
        def percent(units: float) -> float:
            return round(100 * units / self.recorded, 1) + 0 if self.recorded else 0  # adding 0 turns -0.0 into 0.0

        return {name: round(value) for name, value in vars(self).items()} | {
            "rewriting_percent": percent(self.rewriting),
            "saved_percent": percent(self.recorded - self.replayed),
        }
