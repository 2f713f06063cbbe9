"""The rows for `ctx` verbs, each beside the least that any Python program would do with the same input."""

import subprocess
import sys
from pathlib import Path
from statistics import median

from projects import FRESH, LARGE, both, project, transcript_of
from sessions import gaps, play, world_for
from world import NEW, WRAPCLAUDE

from wrapclaude import RECALL_TOOLS
from wrapclaude.demo.api import tool

QUERIES = ("socket timeout", "the self return")
PARSE = "import json, sys\nfor line in open(sys.argv[1], 'rb'): json.loads(line)"
SEARCH = (
    "import pathlib\nfor path in pathlib.Path('.claude/overflow').glob('*.md'): b'timeout' in path.read_bytes().lower()"
)
TIME = """
import resource, subprocess, sys, time
began = time.monotonic()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(time.monotonic() - began, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""
SESSION = """
import sys
from wrapclaude.store.journal import Journal
from wrapclaude.model.status import Status
Journal().publish(Status())
print(flush=True)
sys.stdin.read()
"""


def timed(world, argv):
    """Seconds, and peak megabytes. Through a small parent, since a child's peak starts at its parent's size."""
    done = subprocess.run(
        [sys.executable, "-IS", "-c", TIME, *argv], cwd=world.project, env=world.env, check=True, capture_output=True
    )
    seconds, peak = map(float, done.stdout.split())
    return seconds, peak / (1e6 if sys.platform == "darwin" else 1e3)


def row(world, what, verb, beside, script, target, rounds=7):
    pairs = [
        (timed(world, [WRAPCLAUDE, "ctx", *verb]), timed(world, [sys.executable, "-c", *script])) for _ in range(rounds)
    ]
    ours, theirs = (median(pair[side][0] for pair in pairs) for side in (0, 1))
    return what, f"{beside} {theirs:.2f} s", f"{ours:.2f} s, {pairs[0][0][1]:.0f} MB", f"{ours / theirs:.1f}x", target


def summary(_long):
    for megabytes, target in [(4, "0.15 s"), (100, "linear, 150 MB")]:
        with world_for("mod") as world:
            path = transcript_of(world.home, megabytes * 10**6)
            yield row(
                world,
                f"`ctx summary`, {megabytes} MB",
                ["summary", path],
                "json.loads",
                [PARSE, path],
                target,
                7 if megabytes < 10 else 1,
            )


def recall(_long):
    with world_for("mod") as world:
        archive = Path(world.ctx("archive", transcript_of(world.home, 10**7)).stdout.strip())
        for n in range(10**8 // archive.stat().st_size):
            archive.with_name(archive.name.replace("session-", f"session-{n}")).write_bytes(archive.read_bytes())
        yield row(world, "The first `ctx recall`, 100 MB", ["recall", "socket"], "one search", [SEARCH], "", rounds=1)
        for words in QUERIES:
            yield row(world, f"`ctx recall {words}`, 100 MB", ["recall", words], "one search", [SEARCH], "0.5 s")
        asked = [{}, *({"query": words, "project": True} for words in QUERIES)]
        play(world, [[tool(RECALL_TOOLS[0], **each)] for _ in range(15) for each in asked])
        empty, *searches = (median(gaps(world)[n :: len(asked)]) * 1000 for n in range(len(asked)))
        for words, taken in zip(QUERIES, searches, strict=True):
            beside = f"an empty call {empty:.0f} ms"
            yield (
                f"The recall tool, `{words}`, 100 MB",
                beside,
                f"{taken:.0f} ms",
                f"{taken / empty:.1f}x",
                "50 ms more",
            )


def status(_long):
    with world_for("mod") as world:
        running = [
            subprocess.Popen(
                [sys.executable, "-c", SESSION], env=world.env, stdin=subprocess.PIPE, stdout=subprocess.PIPE
            )
            for _ in range(32)
        ]
        for process in running:
            process.stdout.readline()
        yield row(world, "`ctx status`, 32 sessions", ["status"], "Python's start", ["pass"], "0.15 s")
        for process in running:
            process.communicate()


def in_turns(world, verb, control, rounds):
    """Fewer rounds for what takes seconds."""
    pairs = []
    while len(pairs) < rounds and sum(ours[0] for ours, _ in pairs) < 3:
        theirs = timed(world, control)  # first, since a verb may delete what it reads
        pairs.append((timed(world, [WRAPCLAUDE, "ctx", *verb]), theirs))
    return *(median(pair[side][0] for pair in pairs) for side in (0, 1)), pairs[0][0][1]


def verbs(long):
    taken = {}
    for archives, size in (FRESH, LARGE)[: 1 + long]:
        with project(archives, size) as world:
            python = [sys.executable, "-c"]
            start, parse = ("Python's start", [*python, "pass"]), ("json.loads", [*python, PARSE, world.latest])
            search = "one search", [*python, SEARCH]
            one_prompt = "`claude -p`", [NEW, "--no-session-persistence", "-p", "Go."]
            # In this order, since some leave what later ones find. Those that would not do the same again run once.
            for what, verb, (beside, control), rounds in [
                ("`ctx status`", "status", start, 7),
                ("`ctx config`", "config", start, 7),
                ("`ctx config set`", "config set thresholds.red 90", start, 7),
                ("`ctx trust`", "trust", start, 7),  # with nothing to grant, which an agent's shell could not
                ("`ctx doctor`", "doctor", one_prompt, 1),
                ("`ctx demo`", "demo", one_prompt, 1),
                ("`ctx summary`", "summary", parse, 7),
                ("`ctx replay`", "replay", parse, 7),
                ("`ctx archive`", "archive", parse, 7),
                ("The first `ctx recall`", "recall module", search, 1),
                ("`ctx recall`", "recall module", search, 7),
                ("`ctx prune --dry-run`", "prune --older-than 0 --dry-run", start, 7),
                ("`ctx prune`", "prune --older-than 0 --yes", start, 1),
            ]:
                taken.setdefault((what, beside), []).append(in_turns(world, verb.split(), control, rounds))
    for (what, beside), results in taken.items():
        yield both(what, beside, results)
