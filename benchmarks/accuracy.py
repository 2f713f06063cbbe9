#!/usr/bin/env python3
"""Measure the gauge on real transcripts. `fit_topics.py` measures the fork offer.

    .venv/bin/python benchmarks/accuracy.py FOLDER

FOLDER holds a folder of .jsonl transcripts for each project.
"""

import sys
from pathlib import Path
from statistics import quantiles

from wrapclaude.claude.transcript.parser import Parser
from wrapclaude.claude.transcript.reader import Reader
from wrapclaude.core.gauge import Gauge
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


def main(folder):
    sessions = {path: list(Reader(path, Parser(weighs=True)).read()) for path in sorted(Path(folder).glob("*/*.jsonl"))}
    errors = [pair for records in sessions.values() for pair in gauge_errors(records)]
    ours, plain = (quantiles(side, n=10)[-1] for side in zip(*errors, strict=True))
    print(
        f"gauge, {len(errors)} requests: p90 error {ours:.0f} tokens, last input alone {plain:.0f} ({ours / plain:.2f})"
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
