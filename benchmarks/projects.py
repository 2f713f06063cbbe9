"""Generated transcripts, and the new and the large project that verbs and commands are timed in."""

import random
import shutil
import sysconfig
import tempfile
import uuid
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from sessions import world_for
from transcripts import Transcript

# Each project's saved sessions, and the bytes of its latest transcript.
FRESH, LARGE = (0, 100_000), (1000, 10**9)
PROMPTS_A_WINDOW = 12  # about 120k tokens of text
SCRATCH = tempfile.TemporaryDirectory(prefix="wrapclaude-benchmark-")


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


def both(what, beside, results, target="", unit="s"):
    """One row from each project's result: our seconds, the control's, and our peak megabytes if they are known."""
    scale, digits = (1000, 0) if unit == "ms" else (1, 2)

    def cell(figures):
        return " / ".join(figures)

    ours, theirs = (cell(f"{result[side] * scale:.{digits}f}" for result in results) for side in (0, 1))
    memory = f", {cell(f'{result[2]:.0f}' for result in results)} MB" if len(results[0]) > 2 else ""
    ratios = cell(f"{result[0] / result[1]:.1f}x" for result in results)
    return what, f"{beside} {theirs} {unit}", f"{ours} {unit}{memory}", ratios, target
