"""What the gauge counts."""

from msgspec import Struct

# What fills a context, besides each tool's results under its own name.
REPLIES, ATTACHMENTS, MESSAGES, SUMMARY = "replies", "attachments", "messages", "the summary"
BASELINE = "system prompt, tools and rules"


class Reading(Struct):
    pass


class RequestSent(Reading):
    """A request left. All that entered before it is in the usage that follows."""


class Usage(Reading):
    """What the API reported. An `output` of 0 means that it is not known yet."""

    input: int
    output: int
    model: str = ""


class Entered(Reading):
    """Something was added to the context. `kind` is what filled it."""

    kind: str
    text: str
    media_tokens: int = 0


class Emptied(Reading):
    """The context was compacted or cleared."""
