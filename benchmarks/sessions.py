"""The rows that need a running claude. Bare claude and each link take turns, and the median is given."""

import time
from contextlib import contextmanager
from itertools import pairwise
from statistics import median

import psutil
from screen import Screen
from world import NEW, World, bash, bulk

from wrapclaude.demo.api import text, tool
from wrapclaude.demo.sandbox import filler

LINKS = ("mod", "guarded", "hooks")


@contextmanager
def world_for(kind):
    world = World(NEW, kind if kind in ("hooks", "guarded") else "auto")
    if kind == "bare":
        world.command, world.arguments = [NEW], world.arguments[:-2]
    try:
        yield world
    finally:
        world.close()


def open_screen(world, *extra):
    """Not drawn, since drawing it would cost more than what is measured."""
    world.screen = screen = Screen(world.argv(*extra), world.project, world.env, draws=False)
    world.screens.append(screen)
    while "❯".encode() not in screen.raw:
        assert screen.read(0.001)
    return screen


def play(world, script):
    world.script = list(script)
    screen = open_screen(world, "--", "Go.")
    while not world.turns_ended:
        assert screen.read(0.05)
        del screen.raw[:]
        for request in world.api.requests[-20:-2]:
            request.kind and request.body.clear()  # only its kind, size and time are needed


def side_by_side(measure, rounds, kinds=("bare", *LINKS)):
    taken = {kind: [] for kind in kinds}
    for _ in range(rounds):
        for kind in kinds:
            with world_for(kind) as world:
                taken[kind].append(measure(world))
    return {kind: median(times) for kind, times in taken.items()}


def compared(what, times, target, beside="bare"):
    for link in LINKS:
        yield (
            f"{what}, {link}",
            f"{beside} {times['bare'] * 1000:.1f} ms",
            f"{times[link] * 1000:.1f} ms",
            f"{times[link] / times['bare']:.2f}x",
            target,
        )


def gaps(world):
    return [after.at - before.at for before, after in pairwise(world.requests())]


def instant_steps(world, count):
    (world.project / "tiny.txt").write_text("x\n")
    return [
        [tool("Read", file_path=str(world.project / "tiny.txt"))] if n % 2 else [bash("true")] for n in range(count)
    ]


def launch(_long):
    def measure(world):
        times = []
        for _ in range(4):  # the first writes what later launches find in place
            began = time.monotonic()
            screen = open_screen(world)
            times.append(time.monotonic() - began)
            screen.pump(0.7)
            screen.child.terminate(force=False) or screen.close()
        return median(times[1:])

    yield from compared("Launch to first prompt", side_by_side(measure, 3), "1.3x")


def step(long):
    def measure(world, *words):
        play(world, [[*words, *calls] for calls in instant_steps(world, 60)])
        return median(gaps(world)[10:])

    yield from compared("A step", side_by_side(measure, 9), "1.25x")
    streamed = text(filler(700))
    yield from compared(
        "A step with a streamed reply", side_by_side(lambda world: measure(world, streamed), 9), "1.25x"
    )
    for link in LINKS if long else ():
        with world_for(link) as world:
            world.configure("thresholds: {red: 50k}")  # so that late windows are the size of the first
            play(world, instant_steps(world, 5000))
            early, late = median(gaps(world)[10:500]), median(gaps(world)[-490:])
        yield (
            f"A step near step 5,000, {link}",
            f"the first 500: {early * 1000:.1f} ms",
            f"{late * 1000:.1f} ms",
            f"{late / early:.2f}x",
            "1x",
        )


def echo_times(screen):
    times = []
    for n in range(60):
        key = "αβγδ"[n % 4].encode()
        del screen.raw[:]
        began = time.monotonic()
        screen.send(key)
        while key not in screen.raw:
            screen.read(0.001)
        times.append(time.monotonic() - began)
        screen.pump(0.03)
    return times


def echo(_long):
    def measure(world, busy):
        if busy and world.command != [NEW]:
            # The wrapper builds summaries without pause, which is worse than any session could make it.
            (script := world.home / "busy.py").write_text(BUSY.format(transcript=str(busy)))
            world.command = [world.command[0].with_name("python"), script]
        screen = open_screen(world)
        screen.pump(1.5)
        return median(echo_times(screen))

    from verbs import transcript_of

    yield from compared("Echo of a key", side_by_side(lambda world: measure(world, None), 7), "1.25x")
    with world_for("bare") as scratch:
        busy = transcript_of(scratch.home, 4 << 20)
        yield from compared(
            "Echo while a summary is built", side_by_side(lambda world: measure(world, busy), 7), "1.25x"
        )


BUSY = """
import threading, time
def build():
    time.sleep(1)
    import contextlib, io
    from wrapclaude import commands
    while True:
        with contextlib.redirect_stdout(io.StringIO()):
            commands.main(["summary", {transcript!r}])
threading.Thread(target=build, daemon=True).start()
from wrapclaude.cli import main
main()
"""


def handoff(_long):
    for name, steps, flags in (("200k", 70, []), ("1M", 165, ["--model", "opus", "--autocompact", "1m"])):

        def measure(world, steps=steps, flags=flags):
            world.configure("handoff: {strategy: compact}")
            world.api.window, world.arguments = 1_000_000, world.arguments + flags
            play(world, world.steps(steps))
            return median(after.at - before.at for before, after in world.sheds())

        times = side_by_side(measure, 3)
        for link in LINKS:
            beside = f"compaction by an instant model {times['bare']:.2f} s"
            yield (
                f"Handoff, {name} window, {link}",
                beside,
                f"{times[link]:.2f} s",
                f"{times[link] / times['bare']:.1f}x",
                "0.5 s",
            )


def memory(long):
    count = 100 if long else 10
    for link in LINKS:
        with world_for(link) as world:
            world.configure("thresholds: {red: 60k}")
            sizes = []

            def sample(_, world=world, sizes=sizes):
                sizes.append(psutil.Process(world.screen.child.pid).memory_info().rss / 1e6)
                return [*bulk(40_000), bash("sleep 0.2")]

            play(world, [sample] * count)
            wrapper, claude = psutil.Process(world.screen.child.pid), world.claude_process().memory_info().rss / 1e6
            world.screen.pump(2)
            before = sum(wrapper.cpu_times()[:2])
            world.screen.pump(10)
            idle = (sum(wrapper.cpu_times()[:2]) - before) * 10
        ours = f"{sizes[count // 5]:.1f} MB after {count // 5}, {sizes[-1]:.1f} MB after {count}"
        yield (
            f"Memory over handoffs, {link}",
            f"claude {claude:.0f} MB",
            ours,
            f"{sizes[-1] / claude:.2f}x",
            "40 MB, flat",
        )
        yield f"Idle, {link}", "", f"{idle:.2f}% of a core", "", "0.4%"
