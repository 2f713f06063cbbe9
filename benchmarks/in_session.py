"""The rows for `/ctx` and `/handoff`, beside a command of Claude Code's own, and for `--resume`, beside bare claude."""

import time
from statistics import median

import psutil
import pyte
from projects import FRESH, LARGE, both, project
from screen import UNKNOWN_TO_PYTE
from sessions import open_screen, play

BELOW_RED, PAST_COMPACTION = 150_000, 170_000
HANDED_OFF = "Handed off"
STILL, PATIENCE = 0.25, 20  # seconds


def answered(world, command, answer):
    """Seconds from Enter to the last drawing before the screen is still and has the answer."""
    screen, handoffs = world.screen, len(world.log("freed"))
    stream = pyte.ByteStream(screen.screen)  # fed only when the screen is still, since that takes time

    def is_there():
        stream.feed(UNKNOWN_TO_PYTE.sub(b"", bytes(screen.raw)))
        del screen.raw[:]
        if answer == HANDED_OFF:  # the commands that are carried may push the receipt off the screen
            return len(world.log("freed")) > handoffs
        return answer in screen.shown.rpartition(f"❯ {command}")[2]

    screen.send(command)
    screen.pump(STILL)
    is_there()
    began = drawn = time.monotonic()
    screen.send("\r")
    while time.monotonic() - drawn < STILL or not is_there():
        size = len(screen.raw)
        assert screen.read(0.01) and time.monotonic() - began < PATIENCE, (command, screen.shown)
        drawn = time.monotonic() if len(screen.raw) > size else drawn
    return drawn - began


# Claude Code's own command that is the control, then ours, each with words from its answer.
CONTROL = "/rename benchmark", "renamed to"
COMMANDS = {
    "/ctx": "Handoffs so far", "/ctx pin Use tabs.": "Pinned.", "/ctx pins": "1. Use", "/ctx unpin all": "Unpinned",
    "/ctx snooze": "No handoff in", "/ctx unsnooze": "on again", "/ctx go": "No offer is", "/ctx fork": "not open",
    "/ctx no": "No offer is", "/ctx continue": "not open", "/ctx summary": "the rest back", "/ctx dismiss": "not open",
    "/ctx compact": HANDED_OFF, "/ctx plan": "not open", "/ctx show": "the rest back", "/ctx stay": "not open",
}  # fmt: skip
# These leave the session, so each is timed once, and only the first has the large transcript to save.
LEAVING = {"/handoff": HANDED_OFF, "/ctx handoff": HANDED_OFF}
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
                if answer == HANDED_OFF:  # which needs a reply since the last
                    answered(world, "Go on.", "Finished")
                times.setdefault(command, []).append(answered(world, command, answer))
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
