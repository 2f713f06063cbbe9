"""The rows that need a running claude. Bare claude and each link take turns, and the median is given."""

import threading
import time
from contextlib import ExitStack, contextmanager
from itertools import pairwise
from statistics import median

import psutil
from screen import Screen
from world import NEW, World, bash, bulk

from wrapclaude.demo.api import text, tool
from wrapclaude.demo.sandbox import filler

LINKS = ("mod", "guarded", "hooks")
KINDS = ("bare", *LINKS)
STEPS_IN_A_ROUND = 9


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


def run_until(world, holds):
    while not holds():
        assert world.screen.read(0.02)
        del world.screen.raw[:]
        for request in world.api.requests[-20:-2]:
            request.kind and request.body.clear()  # only its kind, size and time are needed


def play(world, script):
    world.script, world.turns_ended = list(script), 0
    open_screen(world, "--", "Go.")
    run_until(world, lambda: world.turns_ended)


def close_screen(screen):
    screen.pump(0.5)
    screen.child.terminate(force=False) or screen.close()


@contextmanager
def all_worlds():
    with ExitStack() as stack:
        yield {kind: stack.enter_context(world_for(kind)) for kind in KINDS}


def side_by_side(measure, rounds):
    """Each round has new worlds."""
    taken = {kind: [] for kind in KINDS}
    for _ in range(rounds):
        with all_worlds() as worlds:
            for kind, world in worlds.items():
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
    def to_prompt(world):
        began = time.monotonic()
        open_screen(world)
        return time.monotonic() - began

    def to_request(world):
        began = time.monotonic()
        play(world, [])
        return world.requests()[-1].at - began

    for what, measure, target in (("first prompt", to_prompt, "1.3x"), ("first request", to_request, "")):
        taken = {kind: [] for kind in KINDS}
        with all_worlds() as worlds:
            for _ in range(12):
                for kind, world in worlds.items():
                    taken[kind].append(measure(world))
                    close_screen(world.screen)
        # The first launch writes what later ones find in place.
        yield from compared(f"Launch to {what}", {kind: median(times[1:]) for kind, times in taken.items()}, target)


class Paced:
    """A session that the API holds after every few steps. Sessions then take turns faster than the machine drifts."""

    def __init__(self, world, steps, unmeasured):
        self.world, self.unmeasured = world, unmeasured
        self.may_go_on, self.is_held = threading.Semaphore(0), threading.Event()
        for n in range(unmeasured, len(steps), STEPS_IN_A_ROUND):
            steps[n] = self.held(steps[n])
        world.script = steps
        world.env["API_TIMEOUT_MS"] = "7200000"  # it may be held while the others do thousands of steps
        open_screen(world, "--", "Go.")
        run_until(world, self.is_held.is_set)

    def held(self, reply):
        def step(_):
            self.is_held.set()
            self.may_go_on.acquire()
            return reply

        return step

    def take_a_turn(self):
        self.is_held.clear()
        self.may_go_on.release()
        run_until(self.world, self.is_held.is_set)
        self.world.screen.pump(0.1)

    def finish(self):
        self.may_go_on.release()
        return median(gap for n, gap in enumerate(gaps(self.world)[self.unmeasured :]) if n % STEPS_IN_A_ROUND)


def step_times(steps_for, rounds, age=0):
    """`steps_for` gives so many steps. With `age`, each session has done that many first."""
    with all_worlds() as worlds:
        sessions, unmeasured = {}, age or STEPS_IN_A_ROUND
        for kind, world in worlds.items():
            if age:
                world.env["CLAUDE_CODE_AUTO_COMPACT_WINDOW"] = "100000"  # so that the rounds span a whole window
                world.configure("handoff: {strategy: compact}")
            sessions[kind] = Paced(world, steps_for(world, unmeasured + rounds * STEPS_IN_A_ROUND + 1), unmeasured)
        for _ in range(rounds):
            for session in sessions.values():
                session.take_a_turn()
        return {kind: session.finish() for kind, session in sessions.items()}


def step(long):
    def streamed(world, count):
        return [[text(filler(700)), *calls] for calls in instant_steps(world, count)]

    yield from compared("A step", step_times(instant_steps, 12), "1.25x")
    yield from compared("A step with a streamed reply", step_times(streamed, 8), "1.25x")
    yield from compared("A step with a 1,000-token result", step_times(with_output, 8), "1.25x")


def late_step(long):
    age = 5000 if long else 500
    yield from compared(f"A step after {age:,} steps", step_times(instant_steps, 50, age), "1.25x")


def with_output(world, count):
    (world.project / "output.txt").write_text(filler(1000))
    return [[bash("cat output.txt")] for _ in range(count)]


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

    from projects import transcript_of  # which imports this module

    yield from compared("Echo of a key", side_by_side(lambda world: measure(world, None), 5), "1.25x")
    yield from compared("Echo during handoffs", side_by_side(echo_during_handoffs, 3), "1.25x", "compactions")
    with world_for("bare") as scratch:
        busy = transcript_of(scratch.home, 4 << 20)
        yield from compared(
            "Echo while a summary is built", side_by_side(lambda world: measure(world, busy), 7), "1.25x"
        )


def echo_during_handoffs(world):
    """The context fills at every fourth step, which is as often as Claude Code allows."""
    world.configure("handoff: {strategy: compact}")
    world.script = [step for _ in range(50) for step in (*[[bash("true")]] * 3, world.jump_to(170_000, bash("true")))]
    screen = open_screen(world, "--", "Go.")
    screen.until(world.sheds)
    return median(echo_times(screen))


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
                "1.5x",
            )


def memory(long):
    count = 100 if long else 10
    for link in LINKS:
        with world_for(link) as world:
            # Only the mod can hand off in place as early as this.
            world.configure("thresholds: {red: 60k}" + "\nhandoff: {strategy: compact}" * (link == "mod"))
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
