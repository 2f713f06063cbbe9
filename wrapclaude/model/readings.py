"""What the gauge counts."""

from msgspec import Struct

# What fills a context, besides each tool's results under its own name.
REPLIES, ATTACHMENTS, MESSAGES, SUMMARY = "replies", "attachments", "messages", "the summary"
BASELINE = "system prompt, tools and rules"
DENSEST = 1.5  # the most tokens that a character is taken to be


class Reading(Struct):
    pass


class RequestSent(Reading):
    """A request left. All that entered before it is in the usage that follows."""


class Usage(Reading):
    """What the API reported. An `output` of 0 means that it is not known yet."""

    input: int
    output: int
    model: str = ""
    # For pricing. The first two are parts of `input`.
    cache_read: int = 0
    cache_written: int = 0
    written_for_an_hour: int = 0  # of `cache_written`; the rest is kept for five minutes
    reply_id: str = ""
    time: str = ""


class Entered(Reading):
    """Something was added to the context. `kind` is what filled it."""

    kind: str
    text: str
    media_tokens: int = 0


class Emptied(Reading):
    """The context was compacted or cleared."""
