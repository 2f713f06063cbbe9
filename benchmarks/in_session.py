"""The rows for `/ctx` and `/handoff`, beside a command of Claude Code's own, and for `--resume`, beside bare claude."""

import re
import time
from statistics import median

import psutil
from projects import FRESH, LARGE, both, project
from sessions import open_screen, play

BELOW_RED, PAST_COMPACTION = 150_000, 170_000
STILL, PATIENCE = 0.25, 20  # seconds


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
    "/ctx no": "No offer is", "/ctx continue": "not open", "/ctx summary": "the rest back", "/ctx dismiss": "not open",
    "/ctx compact": "Handed off", "/ctx plan": "not open", "/ctx show": "the rest back", "/ctx stay": "not open",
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
            screen.child.setwinsize(150, 140)  # so many commands are carried that they would push a receipt off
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
