"""Telling from an error's words that a request was too big. Every gateway and provider has words of its own."""

import re
from typing import Literal, NamedTuple

_NUMBER = r"(\d[\d,]{3,10}+)"
_TOO_MANY_TOKENS = re.compile(
    "|".join(
        (
            r"(?:prompt|input|conversation) (?:is |was )?too long",
            r"prompt too large",
            r"context[ _](?:length|window|limit)[ _](?:exceeded|error|reached)|contextwindowexceeded",
            r"(?:maximum|max) (?:context|prompt|model|sequence) (?:length|window|size)",
            r"(?:exceed\w*|longer than|larger than|greater than) [^.]{0,40}?context[ _](?:length|window|limit|size)",
            r"(?:prompt|input) (?:token count|tokens|length)[^.]{0,40}?exceed",
            r"max_prompt_tokens|too many (?:input|prompt) tokens|exceeded model token limit",
            r"range of input length should be|reduce the length of the messages",
            r"autocompact is thrashing",  # Claude Code gives up on a context that keeps filling
        )
    )
)
_TOO_MANY_BYTES = re.compile(r"(?:request|entity|payload|content|body)[ _](?:is )?too[ _]large|api error: 413")
_RATE_LIMIT = re.compile(r"rate[ _]limit|per min|api error: 429")  # these speak of tokens too
# Where the window is named, and where the part of it that was asked for the reply is.
_WINDOW = re.compile(
    "|".join(
        (
            rf"\d(?: tokens)? > {_NUMBER}",
            rf"(?:limit|length|window|size|allowed)(?: is| of|:)? \(?(?:only )?{_NUMBER}(?! \+)",
            rf"should be \[1, {_NUMBER}\]",
        )
    )
)
_FOR_THE_REPLY = re.compile(
    rf"\+ {_NUMBER} >|{_NUMBER} (?:in the (?:completion|output)|(?:tokens )?for the completion|output tokens)"
)


class Refusal(NamedTuple):
    of: Literal["tokens", "bytes"]  # one of bytes, as with many screenshots, says nothing about the window
    limit: int = 0  # the most tokens that a request may have, if the error says


def read(error: str) -> Refusal | None:
    words = " ".join(error[:4000].lower().split())
    if _RATE_LIMIT.search(words):
        return None
    if _TOO_MANY_TOKENS.search(words):
        window, for_the_reply = _number(_WINDOW, words), _number(_FOR_THE_REPLY, words)
        return Refusal("tokens", max(0, window - for_the_reply))
    return Refusal("bytes") if _TOO_MANY_BYTES.search(words) else None


def _number(pattern: re.Pattern[str], words: str) -> int:
    """The least that is named, since the size of the request is often given in the same words as the limit."""
    numbers = (int(found[found.lastindex or 0].replace(",", "")) for found in pattern.finditer(words))
    return min(numbers, default=0)
