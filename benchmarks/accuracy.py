#!/usr/bin/env python3
"""Measure the gauge and the fork offer on real transcripts.

    .venv/bin/python benchmarks/accuracy.py FOLDER [LABELS.tsv]

FOLDER holds a folder of .jsonl transcripts for each project. LABELS.tsv has a `uuid` and a `label` for each prompt:
pivot, same or unclear. Pivots are rare, so more are made by joining each session to the start of each other one.
"""

import copy
import csv
import sys
from collections import Counter
from itertools import permutations
from pathlib import Path
from statistics import quantiles

from msgspec.structs import replace

from wrapclaude.claude.transcript.parser import Parser
from wrapclaude.claude.transcript.reader import Reader
from wrapclaude.core.gauge import Gauge
from wrapclaude.core.topics import Topics
from wrapclaude.model import entries as en
from wrapclaude.model.readings import Emptied, Reading, RequestSent, Usage


def gauge_errors(records):
    """For each request: how far off the gauge was just before it, and how far off the last input alone was."""
    gauge, expected, last = Gauge(), None, 0
    for record in (record for record in records if isinstance(record, Reading)):
        if isinstance(record, Emptied):
            last = 0
        elif isinstance(record, RequestSent):
            expected = gauge.tokens
        elif isinstance(record, Usage):
            if expected is not None and last:
                yield abs(expected - record.input), abs(last - record.input)
            expected, last = None, record.input
        gauge.add(record)


def is_prompt(record):
    return isinstance(record, en.Prompt) and record.how in ("prompt", "queued", "command")


def is_caught_when_joined(topics, turns, following):
    """The second session is moved into the first one's directory, which would otherwise give it away."""
    topics, prompts = copy.deepcopy(topics), 0
    for record in following:
        prompts += is_prompt(record)
        if prompts > 1:
            break
        if isinstance(record, en.Place) and not prompts:
            topics._root = ""
        if not isinstance(record, en.Cleared) and topics.add(replace(record, turn=record.turn + turns)) and prompts:
            return True
    return bool(prompts and topics.conclude())


def main(folder, labels=None):
    sessions = {path: list(Reader(path, Parser(weighs=True)).read()) for path in sorted(Path(folder).glob("*/*.jsonl"))}
    errors = [pair for records in sessions.values() for pair in gauge_errors(records)]
    ours, plain = (quantiles(side, n=10)[-1] for side in zip(*errors, strict=True))
    print(
        f"gauge, {len(errors)} requests: p90 error {ours:.0f} tokens, last input alone {plain:.0f} ({ours / plain:.2f})"
    )

    sessions = {path: [each for each in records if isinstance(each, en.Entry)] for path, records in sessions.items()}
    rows = csv.DictReader(Path(labels).read_text().splitlines(), delimiter="\t") if labels else ()
    label_of, asked, offered, ends = {row["uuid"]: row["label"] for row in rows}, Counter(), Counter(), {}
    for path, records in sessions.items():
        topics = ends[path] = Topics()
        shifts = [shift for record in records for shift in topics.add(record)] + topics.conclude()
        asked.update(label_of.get(record.id, "unlabelled") for record in records if is_prompt(record))
        offered.update(label_of.get(shift.prompt.id, "unlabelled") for shift in shifts)
    for first, second in permutations(sessions, 2):
        kind = "joined, same project" if first.parent == second.parent else "joined, other project"
        asked[kind] += 1
        offered[kind] += is_caught_when_joined(ends[first], sessions[first][-1].turn, sessions[second])
    for kind in asked:
        print(f"fork offers, {kind}: {offered[kind]} of {asked[kind]}")


if __name__ == "__main__":
    main(*sys.argv[1:])
