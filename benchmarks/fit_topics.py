#!/usr/bin/env python3
"""Fit the fork offer's model, and measure it on repositories that it was not fitted to.

    .venv/bin/python benchmarks/fit_topics.py FOLDER... [--write]

Each FOLDER holds a folder of transcripts (.jsonl or .jsonl.xz) for each repository, and a pivots.tsv with a `uuid`
and a `label` for each prompt: pivot, same or unclear. Folders of the same name count as one repository.
"""

import argparse
import csv
import lzma
import math
from collections import Counter, defaultdict
from pathlib import Path
from statistics import fmean, pstdev

from wrapclaude.claude.transcript import rows
from wrapclaude.claude.transcript.parser import Parser
from wrapclaude.core.fork import ForkOffer
from wrapclaude.core.topics import Topics, weights
from wrapclaude.core.topics.features import Model
from wrapclaude.model import entries as en

PENALTY = 20  # on the squared weights. It is strong, since pivots are few.
# Both are below the limits of 1.5% and 15%, since other people's sessions will differ.
FALSE_OFFERS = 0.01  # of the prompts that stay on the topic
QUESTIONS = 0.13  # of all labelled prompts
PASSES_ALL = Model(defaultdict(float), 0, -math.inf, math.inf)


def read_labels(folders):
    tables = (csv.DictReader((folder / "pivots.tsv").read_text().splitlines(), delimiter="\t") for folder in folders)
    return {row["uuid"]: row["label"] for table in tables for row in table}


def read_entries(path):
    parser = Parser()
    with (lzma.open if path.suffix == ".xz" else open)(path, "rb") as lines:
        decoded = filter(None, (rows.decode(line, rows.ROW) for line in lines))
        return [record for row in decoded for record in parser.feed(row) if isinstance(record, en.Entry)]


def examples_in(session, labels):
    """The features and the label of each prompt that the product would score."""
    topics = Topics(PASSES_ALL)
    for entry in [*session, None]:
        for shift in topics.add(entry) if entry else topics.conclude():
            if shift.is_announced:
                topics.accept(shift)
            elif shift.prompt.id in labels:
                yield shift.features, labels[shift.prompt.id]


def fit(examples):
    """A logistic regression, with no thresholds yet. Unclear prompts teach it nothing."""
    examples = [(features, label) for features, label in examples if label != "unclear"]
    columns = {name: [features[name] for features, _ in examples] for name in examples[0][0]}
    means = {name: fmean(column) for name, column in columns.items()}
    # A rare yes-or-no feature varies little, so scaling it by its spread would free it of the penalty.
    scales = {name: 0.5 if set(column) <= {0, 1} else pstdev(column) or 1 for name, column in columns.items()}
    scaled = [[(value - means[name]) / scales[name] for value in column] for name, column in columns.items()]
    bias, *slopes = descend(scaled, [label == "pivot" for _, label in examples])
    fitted = {name: slope / scales[name] for name, slope in zip(columns, slopes, strict=True)}
    return Model(fitted, bias - sum(fitted[name] * means[name] for name in fitted), 0, 0)


def descend(columns, truths):
    """Newton's method, on one weight at a time. The first weight is the bias, which has no penalty."""
    columns = [[1] * len(truths), *columns]
    found, scores = [0.0] * len(columns), [0.0] * len(truths)
    for _ in range(200):
        before = list(found)
        for at, column in enumerate(columns):
            chances = [1 / (1 + math.exp(-score)) for score in scores]
            penalty = PENALTY if at else 0
            slope = math.sumprod(column, chances) - math.sumprod(column, truths) + penalty * found[at]
            curve = sum(x * x * p * (1 - p) for x, p in zip(column, chances, strict=True)) + penalty
            found[at] -= slope / curve
            scores = [score - x * slope / curve for score, x in zip(scores, column, strict=True)]
        if math.dist(before, found) < 1e-4:
            break
    return found


def thresholds(scored, counts):
    """From scores that were all given by models that had not seen the prompt's repository."""
    everything = sorted((score for score, _ in scored), reverse=True)
    same = sorted((score for score, label in scored if label == "same"), reverse=True)
    return {
        "ask_from": everything[int(QUESTIONS * counts.total())],
        "offer_from": same[int(FALSE_OFFERS * counts["same"])] + 0.001,
    }


def play(session, model):
    """The prompts that get an offer from the local score alone, and those that the filter keeps within its budget."""
    fork, offered, asked = ForkOffer(Topics(model)), set(), set()

    def look():
        if fork.offer and "uuid" in fork.offer.details:
            offered.add(fork.offer.details["uuid"])
        if question := fork.take_question():
            asked.add(question.prompt_id)

    for entry in session:
        if isinstance(entry, en.Prompt) and entry.how in ("prompt", "queued", "command"):
            if entry.how != "queued":
                fork.turn_ended()
                look()
            fork.prompted(entry.text, entry.turn)
        fork.listen(entry)
        look()
    fork.turn_ended()
    look()
    return offered, asked


def report(sessions, models, labels):
    totals = Counter(), Counter(), Counter()
    print("| Repository | Pivots | Offered | Kept by the filter | False offers | Questions |")
    print("|---|---|---|---|---|---|")
    for name, group in sessions.items():
        played = [play(session, models[name]) for session in group]
        prompts = {entry.id for session in group for entry in session if isinstance(entry, en.Prompt)}
        found = prompts, *(set().union(*side) for side in zip(*played, strict=True))
        counts = [Counter(labels[each] for each in ids if each in labels) for ids in found]
        totals = [total + count for total, count in zip(totals, counts, strict=True)]
        if counts[0]:
            print_row(name, *counts)
    print_row("All", *totals)
    print(f"\nOffers on unclear prompts: {totals[1]['unclear']} of {totals[0]['unclear']}")


def print_row(name, prompts, offered, asked):
    pivots = f"{prompts['pivot']} | {offered['pivot']} | {asked['pivot']}"
    print(f"| {name} | {pivots} | {offered['same']} of {prompts['same']} | {asked.total()} of {prompts.total()} |")


def write(model):
    lines = [
        '"""Written by `benchmarks/fit_topics.py --write`. Run that again after any change to the features."""\n',
        "from wrapclaude.core.topics.features import Model\n",
        "FITTED = Model(",
        "    weights={",
        *(f'        "{name}": {weight:.3f},' for name, weight in model.weights.items()),
        "    },",
        *(f"    {name}={getattr(model, name):.3f}," for name in ("bias", "ask_from", "offer_from")),
        ")\n",
    ]
    Path(weights.__file__).write_text("\n".join(lines), "utf-8")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folders", nargs="+", type=Path, metavar="FOLDER")
    parser.add_argument("--write", action="store_true", help="replace the product's weights with a fit to all the data")
    options = parser.parse_args()
    labels, sessions, examples = read_labels(options.folders), defaultdict(list), defaultdict(list)
    for path in sorted(path for folder in options.folders for path in folder.glob("*/*.jsonl*")):
        sessions[path.parent.name].append(session := read_entries(path))
        examples[path.parent.name] += examples_in(session, labels)
    if sum(any(label == "pivot" for _, label in group) for group in examples.values()) < 2:
        parser.error("at least two repositories must have a pivot, so that each can be left out")

    held_out = {name: fit(each for other in examples if other != name for each in examples[other]) for name in examples}
    scored = [(held_out[name].score(features), label) for name in examples for features, label in examples[name]]
    chosen = thresholds(scored, Counter(labels.values()))
    report(sessions, {name: model._replace(**chosen) for name, model in held_out.items()}, labels)
    if options.write:
        write(fit(each for group in examples.values() for each in group)._replace(**chosen))


if __name__ == "__main__":
    main()
