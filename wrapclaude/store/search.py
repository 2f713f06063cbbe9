"""Searching archives for the passages that best match some words."""

import heapq
import math
import re
from collections import Counter
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from wrapclaude.text.printable import printable

_BLOCK = 2048  # bytes: the unit that is scored
_OVERLAP = 100  # so that a word on the edge of a block is whole in one
_WINDOW = 4 << 20  # read at a time, so that memory does not grow with an archive
_CANDIDATES = 200
_SHOWN_CHARS = 500
_HEADING = b"\n## Turn "


class Passage(NamedTuple):
    file: str
    turn: int
    speaker: str
    score: float
    text: str


class _Hit(NamedTuple):
    path: Path
    offset: int
    heading: bytes
    counts: tuple[int, ...]


def search(paths: list[Path], query: str, most: int) -> list[Passage]:
    """BM25 over blocks, with a bonus for the exact phrase and for the user's own words. Newer wins a tie."""
    terms = list(dict.fromkeys(word.strip(".,;:?!\"'()") or word for word in query.lower().split()))[:12]
    needles = [term.encode(errors="replace") for term in terms]
    hits: list[_Hit] = []
    blocks = 1
    for path in paths:
        blocks += path.stat().st_size // _BLOCK + 1
        hits += _scan(path, needles)
    alike = Counter(hit.counts for hit in hits)
    rarity = [
        math.log(1 + blocks / (1 + sum(alike[counts] for counts in alike if counts[n]))) for n in range(len(terms))
    ]
    scores = {
        counts: sum(weight * count * 2.2 / (count + 1.2) for weight, count in zip(rarity, counts, strict=True))
        * (sum(map(bool, counts)) / len(terms))
        for counts in alike
    }
    best = heapq.nlargest(_CANDIDATES, reversed(hits), key=lambda hit: scores[hit.counts])
    passages = sorted((_passage(hit, scores[hit.counts], terms) for hit in best), key=lambda passage: -passage.score)
    best_of_turn = {(passage.file, passage.turn): passage for passage in reversed(passages)}
    return [each for each in passages if not each.turn or best_of_turn[each.file, each.turn] is each][:most]


def _scan(path: Path, needles: list[bytes]) -> list[_Hit]:
    hits, start, heading = [], 0, b""
    with path.open("rb") as file:
        while data := file.read(_WINDOW) + file.readline(_WINDOW):
            folded = data.lower() if all(needle.isascii() for needle in needles) else _lowered(data)
            turns = [found.start() for found in re.finditer(_HEADING, data)] if _has_turns(path) else []
            for begin, end in pairwise([0, *turns, len(data)]):
                heading = data[begin : begin + 50] if turns and data.startswith(_HEADING, begin) else heading
                for block in range(begin, end, _BLOCK):  # from the start of a turn, so that none spans two
                    counts = tuple(map(folded[block : min(end, block + _BLOCK + _OVERLAP)].count, needles))
                    if any(counts):
                        hits.append(_Hit(path, start + block, heading, counts))
            start += len(data)
    return hits


def _has_turns(path: Path) -> bool:
    """Only an archive does. In a spilled result, a line that looks like a turn's heading is anybody's."""
    return path.name.startswith("session-")


def _lowered(data: bytes) -> bytes:
    """Beyond ASCII. The few letters whose length changes with their case would shift every position after them."""
    lowered = data.decode(errors="surrogateescape").lower().encode(errors="surrogateescape")
    return lowered if len(lowered) == len(data) else data.lower()


def _passage(hit: _Hit, score: float, terms: list[str]) -> Passage:
    with hit.path.open("rb") as file:
        file.seek(hit.offset)
        block = file.read(_BLOCK + _OVERLAP)
    if _has_turns(hit.path):
        body = block.split(b"\n", 2)[-1] if block.startswith(_HEADING) else block
        block = body.partition(_HEADING)[0]
    text = printable(block.decode(errors="ignore"))
    lowered = text.lower()
    starts = [max(0, found - _SHOWN_CHARS // 3) for term in terms if (found := lowered.find(term)) >= 0]
    start = max(starts, key=lambda at: sum(term in lowered[at : at + _SHOWN_CHARS] for term in terms), default=0)
    named = re.match(r"\n## Turn (\d+): (.*)", hit.heading.decode(errors="ignore"))
    turn, speaker = (int(named[1]), printable(named[2])) if named else (0, "")
    score *= (1.5 if len(terms) > 1 and " ".join(terms) in lowered else 1) * (1.2 if speaker == "the user" else 1)
    return Passage(str(hit.path), turn, speaker, round(score, 2), text[start : start + _SHOWN_CHARS].strip())
