"""The lines that the work keeps returning to: chosen whole, by how recently and how often their names were used."""

import heapq
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from wrapclaude.model import entries as en
from wrapclaude.model.history import History
from wrapclaude.text.names import defined_by, names

_LINE_NUMBER = re.compile(r"\s*(\d+)(?:→|\t|[:-])")
_FOUND_IN = re.compile(r"([\w./\\-]+\.\w{1,5})[:-](?=\d+[:-])")  # how grep starts a line
_CLAUSE_END = re.compile(r"(?<=[.;:!?]) |, (?=[a-z]+ )| && | \| | — ")
_HALF_LIFE = 16  # turns
_SEEN = 0.25  # what a name counts for in a result, against 1 where the model or the user wrote it
_LONGEST_LINE = 200
_LONGEST_SOURCE = 60_000
_NAMES_CONSIDERED = 900
_LINES_FOR_A_NAME = 3


class SourceLine(NamedTuple):
    source: str  # a file's path, or what printed the line
    in_file: bool
    number: int  # 0 if it is not known
    text: str  # empty if the file's path is all there is to say


class _Source(NamedTuple):
    label: str
    in_file: bool
    text: str
    names: set[str]


def ranked_lines(history: History, already_said: str, chars: int) -> list[SourceLine]:
    """The best first, until they would fill `chars`. A name that is `already_said` needs no line."""
    worth: dict[str, float] = defaultdict(float)
    sources: list[_Source] = []
    for entry in reversed(history.recent):
        freshness = 1 / (1 + (history.turn - entry.turn) / _HALF_LIFE) ** 1.5
        for label, in_file, text, weight in _texts(entry):
            found = names(text[:_LONGEST_SOURCE])
            each = weight * freshness / (1 + len(found) / 60) ** 0.5
            for name in found:
                worth[name] += each
            if label:
                sources.append(_Source(label, in_file, text[:_LONGEST_SOURCE], found))
    for name in names(already_said):
        worth.pop(name, None)
    wanted = {name: worth[name] for name in heapq.nlargest(_NAMES_CONSIDERED, sorted(worth), key=worth.__getitem__)}
    return _choose(list(dict.fromkeys(_candidates(sources, set(wanted), _edited_away(history)))), wanted, chars)


def _texts(entry: en.Entry) -> Iterator[tuple[str, bool, str, float]]:
    """Where a text is from, whether that is a file, the text, and how much a name's use in it counts."""
    match entry:
        case en.Call(path=path) if path:
            yield path, True, path, 1
            yield path, True, entry.new_text, 1
            yield "", False, entry.old_text, 0.5
        case en.Call(input=given):
            yield f"{entry.tool} calls", False, "\n".join(v for v in given.values() if isinstance(v, str)), 1
        case en.Result(call=call):
            in_file = bool(call.path) and not entry.failed
            yield call.path if in_file else f"{call.tool} {call.subject[:70]}", in_file, entry.text, _SEEN
        case en.Report():
            yield entry.source, False, entry.text, 0.5
        case en.Reply():
            yield "Claude's replies", False, entry.text, 0.8
        case en.Prompt():
            yield "", False, entry.text, 1


def _edited_away(history: History) -> set[tuple[str, str]]:
    gone: set[tuple[str, str]] = set()
    for entry in history.recent:
        if isinstance(entry, en.Result) and entry.call.path and not entry.failed:
            call = entry.call
            gone.update((call.path, line.strip()) for line in call.old_text.splitlines())
            gone.difference_update((call.path, line.strip()) for line in call.new_text.splitlines())
    return gone


def _candidates(sources: list[_Source], wanted: set[str], gone: set[tuple[str, str]]) -> Iterator[SourceLine]:
    lines_found: dict[str, int] = defaultdict(int)
    for source in sorted(sources, key=lambda source: not source.in_file):
        if source.text == source.label:
            yield SourceLine(source.label, True, 0, "")
            continue
        for name in sorted(source.names & wanted):
            if lines_found[name] >= _LINES_FOR_A_NAME:
                continue
            line = _line_with(name, source)
            if line and (line.source, line.text) not in gone:
                lines_found[name] += 1
                yield line


def _line_with(name: str, source: _Source) -> SourceLine | None:
    """The line that defines the name, or else the first that is short enough to quote whole."""
    best, end = None, 0
    for _ in range(4):
        position = source.text.find(name, end)
        if position < 0:
            break
        start, end = source.text.rfind("\n", 0, position) + 1, source.text.find("\n", position)
        end = len(source.text) if end < 0 else end
        if end - start > _LONGEST_LINE + 60:  # a paragraph or a chain of commands: take its sentence or its link
            before, after = (
                source.text[max(start, position - 200) : position],
                source.text[position : min(end, position + 200)],
            )
            start, end = position - len(_CLAUSE_END.split(before)[-1]), position + len(_CLAUSE_END.split(after)[0])
        text, label, in_file, number = source.text[start:end], source.label, source.in_file, 0
        if not in_file and (grepped := _FOUND_IN.match(text)):
            text, label, in_file = text[grepped.end() :], grepped[1], True
        if in_file and (numbered := _LINE_NUMBER.match(text)):
            text, number = text[numbered.end() :], int(numbered[1][:9])
        line = SourceLine(label, in_file, number, text.strip())
        if defined_by(text):
            return line
        best = best or (line if 0 < len(line.text) <= _LONGEST_LINE else None)
    return best


def _choose(lines: list[SourceLine], worth: dict[str, float], chars: int) -> list[SourceLine]:
    """Greedily, by the worth of the names that a line adds for the room that it takes."""
    covers = [names(line.text) | (names(line.source) if line.in_file else set()) for line in lines]
    headed: set[str] = set()

    def cost(line: SourceLine) -> int:
        return len(line.text) + 8 + (0 if line.source in headed else min(len(line.source), 60) // 2)

    def value(index: int) -> float:
        line = lines[index]
        liking = 1.6 if defined_by(line.text) else 1 if line.in_file else 0.6
        return liking * sum(sorted(worth.get(name, 0) for name in covers[index])) / (cost(line) + 20)

    queue = [(-value(index), index) for index in range(len(lines))]
    heapq.heapify(queue)
    chosen = []
    while queue and chars > 0:
        _, index = heapq.heappop(queue)
        now = value(index)
        if now and queue and now < -queue[0][0]:
            heapq.heappush(queue, (-now, index))
        elif now:
            chosen.append(lines[index])
            chars -= cost(lines[index])
            headed.add(lines[index].source)
            for name in covers[index]:
                worth.pop(name, None)
    return chosen
