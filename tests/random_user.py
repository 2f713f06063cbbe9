"""A seeded user who acts at random instants around handoffs, and a model whose requests fail at random.

Each prompt is a numbered job of a few steps. The model keeps no state: it works on the latest job that a request shows,
and takes the first step whose result is not shown. So a result that is lost makes a step run twice.
"""

import json
import random
import re
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field

from screen import Screen
from world import World, bash, bulk

from wrapclaude.claude.transcript.rows import strings
from wrapclaude.demo.api import Refusal, text
from wrapclaude.model.marker import BRIEFING, MARK

LINKS = ("mod", "guarded", "hooks")
WINDOW = 100_000  # the least that Claude Code takes. It then compacts at 67,000, and red is at 63,650.
NEAR_RED, AT_RED, FULL = 59_000, 65_000, 69_000
ROUNDS = 4
PATIENCE = 30  # seconds with no request, after which a session is stuck
ESC, ENTER, UP, CTRL_C, CTRL_U = "\x1b", "\r", "\x1b[A", "\x03", "\x15"
ERRORS = {429: "rate_limit_error", 500: "api_error", 529: "overloaded_error"}
FACT = re.compile(r"(?:JOB|DONE|ANSWER)-\d+(?:\.\d+)?", re.I)


@dataclass
class Job:
    number: int
    steps: int
    fills: dict[int, int]  # the size to which a reply brings the context, by step. The answer is the last step.
    forgotten: set[int]  # the jobs that the user had cleared or rewound when they typed this one
    is_excused: bool = False  # the user cut it short
    cuts_in: bool = False  # it was typed during another
    is_filled: bool = False
    is_answered: bool = False
    failures: dict[int, list] = field(default_factory=dict)  # that are still to come, by step

    @property
    def prompt(self):
        return f"Please do JOB-{self.number} now"


def facts(request):
    """The prompts, results and answers that a request shows. The summariser writes them in lower case."""
    return {fact.upper() for fact in FACT.findall(request.seen)}


def briefing_in(request):
    return {
        each
        for each in strings(request.body["messages"])
        if re.search("^#+ (Where this|The conversation,)", each, re.M)
    }


def job_of(fact):
    return int(re.search(r"\d+", fact)[0])


def latest_job(shown):
    return max((job_of(fact) for fact in shown if fact.startswith("JOB")), default=0)


class Model:
    """The scripted API's side."""

    def __init__(self, world, seed):
        self.jobs = {}
        self.fails = True
        self._random = random.Random(f"summariser {seed}")
        world.replies |= {"main": self.work, "compaction": self.summarise}

    def work(self, request):
        shown = facts(request)
        job = self.jobs.get(latest_job(shown))
        if not job or f"ANSWER-{job.number}" in shown:
            return [text("There is nothing to do.")]
        step = next((n for n in range(1, job.steps + 1) if f"DONE-{job.number}.{n}" not in shown), job.steps + 1)
        if job.failures.get(step):
            fail(request, job.failures[step].pop())
        is_whole, size = request.breaks_off_after is None, job.fills.get(step, 0) - request.tokens
        job.is_filled |= step >= max(job.fills, default=0)
        thought = bulk(max(size, 50))
        if step > job.steps:
            job.is_answered |= is_whole
            return [*thought, text(f"ANSWER-{job.number}")]
        # Claude Code may start the tool of a reply that then breaks off, so that run is logged apart.
        log = "steps.log" if is_whole else "broken.log"
        return [*thought, bash(f"echo {job.number}.{step} >> {log}; sleep 0.1; echo DONE-$(({job.number})).{step}")]

    def summarise(self, request):
        if self.fails and self._random.random() < 0.25:
            fail(request, self._random.choice([*ERRORS, 1, 2]))
        time.sleep(0.2)  # so that the user can act meanwhile
        return [text(f"<summary>So far: {' '.join(sorted(facts(request))).lower()}</summary>")]


def fail(request, how):
    """With a status, or after so many parts of the stream."""
    if how in ERRORS:
        raise Refusal("Try again.", how, ERRORS[how])
    request.breaks_off_after = how


class RandomUser:
    """One run. With `is_bare` there is no wrapclaude, which tells Claude Code's own behaviour from ours."""

    def __init__(self, seed, is_bare=False):
        self.random, self.is_bare = random.Random(seed), is_bare
        self.link = LINKS[seed % len(LINKS)]
        self.strategy = "restart" if self.random.random() < 0.35 else "compact"
        self.world = world = World(link="auto" if self.link == "mod" else self.link)
        world.configure(f"handoff: {{strategy: {self.strategy}}}\nfork_offer: off")
        world.env["CLAUDE_CODE_AUTO_COMPACT_WINDOW"] = str(WINDOW)
        world.api.binds_thinking = self.link == "mod" and not is_bare  # Claude Code's own compaction keeps thinking
        if is_bare:
            at = world.arguments.index("--wrap-config")
            world.command, world.arguments[at : at + 2] = [world.claude], []
        self.model = Model(world, seed)
        self.jobs, self.forgotten = self.model.jobs, set()
        self.stale = set()  # briefings from before a rewind. One to a prompt that was carried leaves them standing.
        self.diary, self._began = [], time.monotonic()

    def run(self):
        self.start()
        for act in self.random.choices(ACTS, k=ROUNDS):
            self.play(act)
        self.model.fails = False
        self.finish(self.send(self.new_job(2, {1: NEAR_RED, 2: FULL})))
        if len(self.world.sheds()) < 2:
            self.finish(self.send(self.new_job(2, {1: NEAR_RED, 2: FULL})))

    def play(self, act):
        """A job that fills the context, and one act at about the time of its handoff."""
        pick = self.random
        steps = pick.randint(2, 4)
        filling = pick.randint(2, steps + 1)
        job = self.new_job(steps, {filling - 1: NEAR_RED, filling: pick.choice([AT_RED, FULL, FULL])})
        for step in range(1, steps + 2):
            if pick.random() < (0.3 if step == filling + 1 else 0.06):
                # A stream's third part ends a call, which then runs. An answer that got so far would be kept.
                job.failures[step] = [pick.choice([*ERRORS, 1, 2, 3 if step <= steps else 2])]
        delay = pick.choice([0.25, 0.5, 1.0]) * pick.random()
        self.random = random.Random(pick.random())  # what an act draws depends on the screen
        self.send(job)
        self.wait(lambda: job.is_filled, f"job {job.number} never filled the context")
        if filling > steps and pick.random() < 0.7:  # the answer fills it, so the handoff comes with the next prompt
            self.finish(job)
            job, delay = self.send(self.new_job(2)), delay / 3
        self.screen.pump(delay)
        self.note(f"{act.__name__} after {delay:.2f} s")
        act(self, job)
        self.random = pick

    # The acts

    def enter(self, job):
        self.screen.send(ENTER)
        self.finish(job)

    def another_prompt(self, job):
        job.is_excused = True
        later = self.new_job(2)
        later.cuts_in = True
        self.type(later.prompt)
        self.finish(later)

    def draft(self, job):
        later = self.new_job(1)
        self.screen.send(later.prompt)
        self.finish(job)
        self.wait(lambda: later.prompt in self.box(), "the draft is lost")
        self.screen.send(ENTER)
        self.finish(later)

    def escape(self, job):
        self.interrupt(job, ESC)

    def ctrl_c(self, job):
        self.interrupt(job, CTRL_C)
        self.screen.pump(0.5)  # or the next could be taken for its second

    def quit_and_continue(self, job):
        job.is_excused = True
        for _ in range(10 * PATIENCE):
            with suppress(OSError):
                self.screen.send(CTRL_C)
            if self.screen.until(lambda: not self.screen.child.isalive(), 0.1):
                break
        assert self.screen.until(lambda: not self.screen.child.isalive(), 5), "Ctrl+C does not end it"
        self.start("--continue")

    def clear(self, job):
        """In a turn, this and /rewind wait for its end, which may be a stop for a handoff."""
        job.is_excused, before = True, self.clears()
        self.type("/clear")
        self.wait(lambda: self.clears() > before, "/clear is lost")
        self.forgotten = set(self.jobs)
        self.settle()

    def rewind(self, job):
        job.is_excused = True
        self.type("/rewind")
        self.wait(lambda: re.search(r"❯ \(current\)|Nothing to rewind", self.screen.shown), "/rewind is lost")
        chosen = None
        for _ in range(self.random.choice([1, 1, 2, 3])):
            before = self.chosen()
            self.screen.send(UP)
            self.screen.until(lambda before=before: self.chosen() != before, 0.5)
        self.screen.pump(0.1)
        if re.search("❯ Please do JOB", self.chosen()[1]):
            self.screen.send(ENTER)
            self.screen.expect("Restore conversation")
            chosen = int(re.search(r"│ Please do JOB-(\d+)", self.screen.shown)[1])
            self.forgotten = self.forgotten | {number for number in self.jobs if number >= chosen}
            self.stale |= {each for request in self.world.api.requests for each in briefing_in(request)}
            self.screen.pump(0.2)
        self.note(f"rewinds to before job {chosen}")
        self.screen.send(ENTER if chosen else ESC)
        self.wait(lambda: self.box(), "the list of prompts stays open")
        self.settle()

    def switch_model(self, job):
        self.type("/model")
        self.wait(lambda: "Select model" in self.screen.shown, "/model is lost")
        self.screen.pump(0.2 + 0.4 * self.random.random())
        if self.random.random() < 0.5:
            self.screen.send(ESC)
        else:
            self.screen.send(self.random.choice("24"))
            self.wait(lambda: self.box() or "Switch model?" in self.screen.shown, "the list of models stays open")
            self.screen.pump(0.3)
            self.screen.send(ENTER)
        self.finish(job)

    def resize(self, job):
        for _ in range(3):
            self.screen.resize(self.random.randint(35, 60), self.random.randint(80, 180))
            self.screen.pump(0.1 * self.random.random())
        self.finish(job)

    # The user's hands and eyes

    @property
    def screen(self):
        return self.world.screen

    def start(self, *extra):
        self.world.screen = Screen(self.world.argv(*extra), self.world.project, self.world.env)
        self.world.screens.append(self.screen)
        self.screen.expect("❯", 60)
        self.settle()

    def new_job(self, steps, fills=None):
        number = len(self.jobs) + 1
        self.jobs[number] = Job(number, steps, fills or {}, self.forgotten)
        return self.jobs[number]

    def send(self, job):
        """Esc and /rewind can put a prompt back in the box."""
        self.wait(self.box, "there is no input box")
        if "JOB" in self.box() or MARK in self.box():
            self.note(f"deletes {self.box()!r}")
            self.screen.send(CTRL_U * 8)
            self.screen.pump(0.1)
        self.screen.send(job.prompt)
        self.wait(lambda: job.prompt in self.box(), "what is typed does not show")
        self.screen.send(ENTER)
        self.note(f"sends {job}")
        return job

    def type(self, line):
        """Without looking."""
        self.screen.send(line)
        self.screen.pump(0.05)
        self.screen.send(ENTER)

    def interrupt(self, job, key):
        job.is_excused = True
        self.screen.send(key)
        self.screen.pump(0.2)
        self.settle()

    def box(self):
        found = re.search(r"^─.*─\n(❯.*(?:\n  .*)*)\n──", self.screen.shown, re.M)
        return found[1] if found else ""

    def chosen(self):
        """The row and the text of the choice in a list."""
        return next(((n, line) for n, line in enumerate(self.screen.screen.display) if line.startswith("  ❯")), (0, ""))

    def clears(self):
        transcripts = self.world.home.glob(".claude/projects/*/*.jsonl")
        return sum(path.read_bytes().count(b"<command-name>/clear") for path in transcripts)

    def is_idle(self):
        """By Claude Code's own word."""
        with suppress(OSError, ValueError):
            files = self.world.home.glob(".claude/sessions/*.json")
            return {json.loads(path.read_text()).get("status") for path in files} == {"idle"}
        return False

    def settle(self):
        """If this ends too soon, as between a stop and its continuation, that is one more random instant."""
        self.wait(lambda: self.is_idle() and not self.screen.until(lambda: not self.is_idle(), 0.25), "it stays busy")

    def finish(self, job):
        self.wait(lambda: job.is_answered, f"job {job.number} is not finished")
        self.wait(self.is_idle, "it stays busy")

    def wait(self, done, complaint):
        began, requests = time.monotonic(), self.world.api.requests
        while not done():
            is_stuck = time.monotonic() - max([began, *(each.at for each in requests[-1:])]) > PATIENCE
            assert not is_stuck and len(requests) < 300, f"stuck: {complaint}"
            assert self.screen.read(), f"it has exited: {complaint}"

    def note(self, words):
        self.diary.append((time.monotonic(), words))

    def story(self):
        """For whoever looks into a failure."""
        lines = list(self.diary)
        for request in self.world.api.requests:
            trouble = " refused" * request.refused + " broken off" * (request.breaks_off_after is not None)
            latest = sorted(fact for fact in facts(request) if job_of(fact) >= latest_job(facts(request)))
            lines.append((request.at, f"  {request.kind} {request.tokens} {request.session[:4]}{trouble} {latest}"))
        for entry in self.world.log():
            lines.append((entry["time"] - time.time() + time.monotonic(), f"    {list(entry.values())[2:]}"[:100]))
        told = (f"{at - self._began:6.2f} {words}" for at, words in sorted(lines))
        return "\n".join([f"{self.link}, {self.strategy}", *told, self.screen.shown])

    # The checks

    def complaints(self):
        world = self.world
        found = [*self._of_steps(), *self._of_requests(), *(f"malformed: {each}" for each in world.api.malformed)]
        found += [f"a fault: {each}" for each in world.log("fault")]
        if any(re.search(rb"wrapclaude\W.{0,8}is\W.{0,8}lost", screen.raw) for screen in world.screens):
            found.append("the mod gave up its link")
        last = world.requests()[-1]
        if last.tokens >= AT_RED or not (self.is_bare or BRIEFING in last.seen or f"{MARK} Handoff" in last.seen):
            found.append("no handoff at the end")
        return list(dict.fromkeys(found))

    def _of_steps(self):
        runs, broken = (self._logged(name) for name in ("steps.log", "broken.log"))
        yield from (f"step {step} ran {count} times" for step, count in runs.items() if count > 1)
        for job in self.jobs.values():
            steps = [] if job.is_excused else [f"{job.number}.{n + 1}" for n in range(job.steps)]
            yield from (f"step {step} never ran" for step in steps if step not in runs + broken)

    def _logged(self, name):
        path = self.world.project / name
        return Counter(path.read_text().split() if path.exists() else [])

    def _of_requests(self):
        known = set()
        for request in self.world.requests():
            shown = facts(request)
            job = self.jobs.get(latest_job(shown))
            if not job or f"ANSWER-{job.number}" in shown:
                # A prompt that is queued as we stop a turn goes first, and the stopped work is carried on after it.
                if not (job and job.cuts_in and "Carry on with the request" in request.latest):
                    yield f"a turn that nobody asked for, after job {latest_job(shown)}"
                continue
            known = {fact for fact in known if job_of(fact) not in job.forgotten}
            yield from (f"{fact} is lost in job {job.number}" for fact in sorted(known - shown))
            excused = set(FACT.findall(" ".join(briefing_in(request) & self.stale)))
            yield from (f"{fact} is not forgotten" for fact in sorted(shown - excused) if job_of(fact) in job.forgotten)
            # A briefing quotes a prompt, and Claude Code a session's name. Only a prompt that is sent starts a line.
            sent = Counter(re.findall(r"^Please do (JOB-\d+)", request.seen, re.M))
            yield from (f"{prompt} was sent twice" for prompt, count in sent.items() if count > 1)
            if f"\n> {MARK}" in request.seen:
                yield "our own prompt is quoted as the user's"
            # Esc takes back a prompt that has had no reply.
            known |= {
                fact for fact in shown if not self.jobs[job_of(fact)].is_excused or f"DONE-{job_of(fact)}.1" in shown
            }


ACTS = [
    RandomUser.enter, RandomUser.another_prompt, RandomUser.another_prompt, RandomUser.draft, RandomUser.escape,
    RandomUser.escape, RandomUser.ctrl_c, RandomUser.quit_and_continue, RandomUser.clear, RandomUser.rewind,
    RandomUser.switch_model, RandomUser.resize,
]  # fmt: skip
