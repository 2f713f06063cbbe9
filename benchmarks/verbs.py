"""The rows for `ctx` verbs, each beside the least that any Python program would do with the same input, and for the
commands in a session, each beside one of Claude Code's own. Where a cell has two figures, the second is the large
project's: 1,000 saved sessions, and a latest transcript of 1 GB.
"""

import random
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import time
import uuid
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from statistics import median

import psutil
from sessions import gaps, open_screen, play, world_for
from transcripts import Transcript
from world import NEW, WRAPCLAUDE

from wrapclaude import RECALL_TOOLS
from wrapclaude.demo.api import tool

# Each project's saved sessions, and the bytes of its latest transcript.
FRESH, LARGE = (0, 100_000), (1000, 10**9)
PROMPTS_A_WINDOW = 12  # about 120k tokens of text
BELOW_RED, PAST_COMPACTION = 150_000, 170_000
STILL, PATIENCE = 0.25, 20  # seconds
SCRATCH = tempfile.TemporaryDirectory(prefix="wrapclaude-benchmark-")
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


def transcript_of(folder, size, compacts=False):
    """A session that reads and edits real code, Python's own library, and holds each result twice as real ones do.

    One that `compacts` fills its window again and again, and ends with one prompt in the last.
    """
    sources = [
        path.read_text(errors="replace").splitlines()
        for path in sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))
    ]
    pick, session = random.Random(size), Transcript(folder)
    sources = [each for each in enumerate(sources) if len(each[1]) > 100]
    prompts, grows = 0, 600 if compacts else 0
    while session.path.stat().st_size < size:
        work_on(session, *pick.choice(sources), pick, grows)
        prompts += 1
        if compacts and (prompts % PROMPTS_A_WINDOW == 0 or session.path.stat().st_size >= size > 10**6):
            compact(session)
            work_on(session, *pick.choice(sources), pick, grows)
    return session.path


def work_on(session, number, lines, pick, grows):
    start, name = pick.randrange(len(lines) - 90), f"lib/module_{number}.py"
    session.user(f"Look at {name}, near {lines[start].strip()}")
    for _ in range(5):
        shown = "\n".join(f"{n}→{line}" for n, line in enumerate(lines[start : start + 80], start))
        given, details = {"file_path": f"{session.cwd}/{name}"}, {"file": {"content": shown}}
        session.tool("Read", given, shown, details=details, grows=grows)
        session.edit(name, "\n".join(lines[start : start + 5]), "\n".join(lines[start + 3 : start + 12]), grows=grows)
        session.bash(f"pytest tests/test_{number}.py", "3 passed", grows=grows)
        start = pick.randrange(len(lines) - 90)
    session.reply("I changed it in place, because a copy would drift from the original.", grows=grows)


def compact(session):
    about = {"trigger": "auto", "preTokens": session.tokens}
    before, session.last, session.tokens = session.last, None, 20_000
    session.row("system", subtype="compact_boundary", logicalParentUuid=before, compactMetadata=about)
    session.user("The work so far was on the library.", isCompactSummary=True)


@cache
def recorded(size):
    """Made once in a run, since 1 GB takes most of a minute."""
    return transcript_of(Path(SCRATCH.name), size, compacts=True)


@contextmanager
def project(archives, size, kind="mod"):
    """A world with so many earlier sessions, each with its transcript, archive, memo and log, and then a latest one."""
    with world_for(kind) as world:
        folder = Transcript.of(world.home, world.project).path
        folder.unlink()
        folder = folder.parent
        if archives:
            earlier = Path(shutil.copy(recorded(700_000), folder))
            archive = Path(world.ctx("archive", earlier).stdout.strip())
            state = world.home / ".local/state/wrapclaude"
            (log := state / f"logs/20200101T000000Z-{earlier.stem}.jsonl").parent.mkdir()
            log.write_text('{"format": 1, "time": 0, "event": "launched", "link": "mod"}\n')
            for session in (str(uuid.uuid4()) for _ in range(archives - 1)):
                for path in (earlier, archive, state / f"sessions/{earlier.stem}.json", log):
                    path.with_name(path.name.replace(earlier.stem, session)).hardlink_to(path)
        world.latest = Path(shutil.copy(recorded(size), folder))
        yield world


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


def both(what, beside, results, target="", unit="s"):
    """One row from each project's result: our seconds, the control's, and our peak megabytes if they are known."""
    scale, digits = (1000, 0) if unit == "ms" else (1, 2)

    def cell(figures):
        return " / ".join(figures)

    ours, theirs = (cell(f"{result[side] * scale:.{digits}f}" for result in results) for side in (0, 1))
    memory = f", {cell(f'{result[2]:.0f}' for result in results)} MB" if len(results[0]) > 2 else ""
    ratios = cell(f"{result[0] / result[1]:.1f}x" for result in results)
    return what, f"{beside} {theirs} {unit}", f"{ours} {unit}{memory}", ratios, target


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


def answered(screen, command, answer):
    """Seconds from Enter until the answer is there and the screen is still: alone, it could be an old one redrawn."""
    screen.send(command)
    screen.pump(STILL)
    began = drawn = time.monotonic()
    screen.send("\r")
    wanted, seen = answer.replace(" ", "").encode(), b""  # spaces may be drawn as moves of the cursor
    while time.monotonic() - drawn < STILL or wanted not in re.sub(rb"\x1b\[[0-?]*[@-~]|\s", b"", seen):
        del screen.raw[:]
        assert screen.read(0.01) and time.monotonic() - began < PATIENCE, (command, seen[-1500:])
        if screen.raw:
            drawn, seen = time.monotonic(), seen + screen.raw
    return drawn - began


# Claude Code's own command that is the control, then ours, each with words from its answer.
CONTROL = "/rename benchmark", "renamed to"
COMMANDS = {
    "/ctx": "Handoffs so far", "/ctx pin Use tabs.": "Pinned.", "/ctx pins": "1. Use", "/ctx unpin all": "Unpinned",
    "/ctx snooze": "No handoff in", "/ctx unsnooze": "on again", "/ctx go": "No offer is", "/ctx fork": "not open",
    "/ctx no": "No offer is", "/ctx continue": "not open", "/ctx summary": "drift from", "/ctx dismiss": "not open",
    "/ctx compact": "Handed off", "/ctx plan": "not open", "/ctx show": "drift from", "/ctx stay": "not open",
}  # fmt: skip
# These leave the session, so each is timed once, and only the first has the large transcript to save.
LEAVING = {"/handoff": "Handed off", "/ctx handoff": "Handed off"}
ANSWERS_TO_OFFERS = ("/ctx go", "/ctx no", "/ctx fork", "/ctx continue", "/ctx dismiss", "/ctx plan", "/ctx stay")


def wait_until_read(screen):
    """The past of a resumed session, which wrapclaude has read once it is idle."""
    wrapper = psutil.Process(screen.child.pid)
    wrapper.cpu_percent()
    screen.pump(1)
    while wrapper.cpu_percent() > 5:
        screen.pump(1)


def commands(long):
    """In the latest session, resumed. No offer is open: taking one leads to a handoff, which has its own rows."""
    taken = {}
    for archives, size in (FRESH, LARGE)[: 1 + long]:
        with project(archives, size) as world:
            screen = open_screen(world, "--resume", world.latest.stem)
            wait_until_read(screen)
            times = {}
            for command, answer in [CONTROL, *COMMANDS.items()] * 3 + [*LEAVING.items()]:
                if answer == "Handed off":  # which needs a reply since the last
                    answered(screen, "Go on.", "Finished")
                times.setdefault(command, []).append(answered(screen, command, answer))
        control = median(times.pop(CONTROL[0]))
        offers = [each for command in ANSWERS_TO_OFFERS for each in times.pop(command)]
        named = {f"`{' '.join(command.split()[:2])}`": each for command, each in times.items()}
        for what, each in (named | {"`/ctx go` and the six other answers": offers}).items():
            taken.setdefault(what, []).append((median(each), control))
    for what, results in taken.items():
        yield both(what, "`/rename`", results, unit="ms")


def resume(long):
    def launch(world):
        times = []
        for _ in range(6):  # the first writes what later launches find in place
            began = time.monotonic()
            screen = open_screen(world)
            times.append(time.monotonic() - began)
            screen.pump(0.7)
            screen.close()
        return median(times[1:])

    missed = []  # handoffs, since the past was still being read

    def measure(kind, archives, size):
        with project(archives, size, kind) as world:
            world.configure("handoff: {strategy: compact}")
            launched = launch(world)
            world.arguments += ["--resume", world.latest.stem]
            began = time.monotonic()
            play(world, [world.jump_to(tokens) for tokens in (BELOW_RED, PAST_COMPACTION)])
            [(_, after)] = world.sheds()
            if kind == "mod" and world.requests("compaction"):
                missed.append(f"missed at {size / 1e6:g} MB: Claude Code compacted")
            return launched, world.requests()[0].at - began, after.at - began

    results = [zip(measure("mod", *each), measure("bare", *each), strict=True) for each in (FRESH, LARGE)[: 1 + long]]
    names = ("Launch", "`--resume`, to its first request", "`--resume`, to the end of a handoff in its second step")
    for what, pairs in zip(names, zip(*results, strict=True), strict=True):
        yield both(what, "bare", pairs, ", ".join(missed) if what == names[-1] else "")
