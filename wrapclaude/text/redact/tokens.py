"""Finding the tokens that providers.py describes."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import groupby

from wrapclaude.text.redact import providers
from wrapclaude.text.redact.scanning import Span, Text, pattern
from wrapclaude.text.redact.values import JUDGED, is_words

SHORTEST = 20
_HEAD = 3  # a token is looked up by so many of its first characters
_LONG_WORD = b"x" * SHORTEST
_WORD_MASK = bytes(ord("x" if chr(code).isalnum() or chr(code) in "_.-~+/$" else " ") for code in range(256))
_REACH = 60  # how far a token can start before the mark inside it
# Where a token can start: not in the middle of a word, so that `task-...` is no `sk-...`.
_EDGE = r"(?<![A-Za-z0-9]) (?<![A-Za-z0-9]-) | (?<=%[0-9A-F]{2}) | (?<=\\u00[0-9a-f]{2})"
# A token has a digit, capitals close together or a long unbroken run. Most long names in code have none of them.
_COULD_BE_RANDOM = r"[0-9A-Z] (?: (?<=\d) | .?.?[A-Z] )"
_LONG_RUN = 18
_IN_A_HASH = r"(?: (?: sha\d{1,3} [-=:] | h1: ) [\w+/-]* | [A-Za-z0-9+/]{40} [+/] ) \Z"


def find(text: Text) -> Iterator[Span]:
    words = _long_words(text)
    if not words:
        return
    yield from _prefixed(text.plain, words)
    joined = " ".join([text.plain[max(0, start - 2) : end] for start, end in words])
    for _provider, mark, shape in providers.MARKED_INSIDE:
        if mark in joined:
            yield from _marked(text.plain, mark, shape)


def _long_words(text: Text) -> list[Span]:
    """The few words that could be a token, so that its many prefixes are not sought in all the text."""
    mask, words = text.folded.encode().translate(_WORD_MASK) + b" ", []
    could_be_random = pattern(_COULD_BE_RANDOM).search
    start = mask.find(_LONG_WORD)
    while start >= 0:
        end = mask.find(b" ", start)
        if could_be_random(text.plain, start, end) or text.plain[end - _LONG_RUN : end].isalpha():
            words.append((start, end))
        start = mask.find(_LONG_WORD, end)
    return words


def _prefixed(text: str, words: list[Span]) -> Iterator[Span]:
    padded, done, heads = " " + text, 0, _heads()
    for word_start, word_end in words:
        for head in heads.finditer(padded, max(0, word_start - 1), word_end + 1):
            start = head.start(1) - 1
            if start >= done and (end := _token_end(text, start)):
                yield start, end
                done = end


def _token_end(text: str, start: int) -> int | None:
    if not pattern(_EDGE).match(text, start):
        return None
    for prefix, shape in _shapes()[text[start : start + _HEAD]]:
        if text.startswith(prefix, start) and (found := pattern(shape).match(text, start, start + 1200)):
            if is_words(found[0][len(prefix) : JUDGED]) or pattern(_IN_A_HASH).search(text[max(0, start - 99) : start]):
                continue  # a name such as `hf_hub_download_with_progress_bar`, or a chance run inside a hash
            whole = pattern(shape).match(text, start) or found
            return start + len(whole[0].rstrip("."))
    return None


def _marked(text: str, mark: str, shape: str) -> Iterator[Span]:
    position = text.find(mark)
    while position >= 0:
        found = pattern(shape).search(text, max(0, position - _REACH), position + 200)
        if found:
            yield found.span()
        position = text.find(mark, max(position + _REACH, found.end()) if found else position + _REACH)


@cache
def _shapes() -> dict[str, list[tuple[str, str]]]:
    """Each prefix and its token's pattern, by the prefix's head."""
    shapes = [(prefix, shape) for _provider, prefix, shape in providers.IRREGULAR]
    for each in providers.FORMATS:
        body = f"[{each.alphabet}]{{{each.shortest},}}+ (?![A-Za-z0-9])"
        shapes += [(prefix, re.escape(prefix) + body) for prefix in each.prefixes.split()]
    by_head: dict[str, list[tuple[str, str]]] = {}
    for prefix, shape in shapes:
        by_head.setdefault(prefix[:_HEAD], []).append((prefix, shape))
    return by_head


@cache
def _heads() -> re.Pattern[str]:
    """Any head that starts a word or follows an escaped character, such as `%20`."""
    # Grouped by their first letter, so that a place is ruled out in a few steps.
    groups = groupby(sorted(_shapes()), key=lambda head: head[0])
    heads = "|".join(f"{first}(?:{'|'.join(re.escape(head[1:]) for head in group)})" for first, group in groups)
    return re.compile(rf"[^A-Za-z0-9](?:(?<=%)..|(?<=\\)u00..)?(?=({heads}))")
