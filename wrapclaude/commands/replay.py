"""Draw a session's context over time, with where this policy would have acted and what it would have saved."""

import argparse
import json
import sys
from pathlib import Path

from wrapclaude.app import recordings
from wrapclaude.app.bill import Bill, requests_in
from wrapclaude.app.recordings import Recording
from wrapclaude.app.replay import Line, Replay
from wrapclaude.claude import sessions
from wrapclaude.claude.limits import USUAL_USABLE
from wrapclaude.commands import shared
from wrapclaude.config import schema
from wrapclaude.model.policy import Policy
from wrapclaude.system.errors import UserError, cause, say
from wrapclaude.text.redact import cleaner
lazy from wrapclaude.commands.replay_drawing import draw  # slow to import, and scripts do not need it

_OVERSHOOT = 1.2  # a request may pass the usable context before the compaction comes


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "session", nargs="*", default=[], help="transcript files or session ids (default: this folder's latest)"
    )
    parser.add_argument("--all", action="store_true", help="every session of this project, with the total")
    parser.add_argument(
        "--usable", metavar="TOKENS", help="the usable context, such as 167k (default: told from the peak)"
    )
    parser.add_argument("--json", action="store_true", help="an object a line, each with an `event`")


def run(options: argparse.Namespace) -> int:
    try:
        usable = schema.whole_number(1000, 100_000_000)(options.usable) if options.usable else None
    except schema.Invalid as allowed:
        raise UserError(f"--usable takes {allowed}") from None
    if options.all and options.session:
        raise UserError("give --all or some sessions, not both.")
    policy = shared.load_policy(options).policy
    transcripts = _this_projects() if options.all else [_checked(given) for given in options.session or [None]]
    replays, total = _play_all(transcripts, policy, usable)
    if options.json:
        lines = [line for lines in replays for line in lines]
        if options.all or len(options.session) > 1:
            lines.append({"event": "total", "bill": total.as_data()})
        sys.stdout.writelines(f"{json.dumps(line)}\n" for line in lines)
    else:
        draw(replays, total.as_data(), policy)
    return 0


def _checked(given: str | None) -> Path:
    transcript = sessions.find(given, Path.cwd())
    if not recordings.is_a_transcript(transcript):
        raise shared.not_a_transcript(transcript)
    return transcript


def _this_projects() -> list[Path]:
    """Oldest first. One that cannot be read does not stop the rest."""
    folder, found = sessions.latest(Path.cwd()).parent, []
    for path in folder.glob("*.jsonl"):
        try:
            if not path.name.startswith("agent-") and path.stat().st_size:
                found.append(_checked(str(path)))
        except (UserError, OSError) as error:
            say(f"{path.name} is left out: {cause(error)}")
    if not found:
        raise UserError(f"there is no transcript to replay in {folder}.")
    return sorted(found, key=lambda path: path.stat().st_mtime)


def _play_all(transcripts: list[Path], policy: Policy, given_usable: int | None) -> tuple[list[list[Line]], Bill]:
    """Each request is priced once, however many of the chains hold it."""
    chains = [recordings.chain_of(transcript) for transcript in dict.fromkeys(transcripts)]
    handed_on = {earlier.session for chain in chains for earlier in chain[:-1]}
    priced: set[tuple[str, str]] = set()
    replays, total = [], Bill()
    for chain in [chain for chain in chains if chain[-1].session not in handed_on] or chains:
        lines, bill = _play(chain, policy, given_usable, priced)
        replays.append(lines)
        total += bill
    return replays, total


def _play(
    chain: list[Recording], policy: Policy, given_usable: int | None, priced: set[tuple[str, str]]
) -> tuple[list[Line], Bill]:
    requests = [request for recording in chain for request in requests_in(recording.records())]
    peak = max((request.usage.input for request in requests), default=0)
    # A transcript does not say how large its window was.
    usable = given_usable or next((size for size in USUAL_USABLE if peak <= size * _OVERSHOOT), peak)
    replay = Replay(policy, usable, requests, priced)
    for recording in chain:
        if recording is not chain[0] and recording.memo.seed:
            replay.hand_on(recording.memo.seed, recording.session)
        replay.play(recording.records(weighs=True, screen=cleaner(policy.redact)))
    priced.update(request.identity for request in requests if request.usage.reply_id)
    start = {
        "event": "start",
        "usable": usable,
        "usable_is_inferred": given_usable is None,
        "sessions": [recording.session for recording in chain],
        "deleted": [recording.session for recording in chain if not recording.transcript],
    }
    filled_by = dict(replay.filled_by.most_common())
    end = {"event": "end", "peak": peak, "filled_by": filled_by, "bill": replay.bill.as_data()}
    return [start, *replay.lines, end], replay.bill
