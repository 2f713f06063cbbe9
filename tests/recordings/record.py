#!/usr/bin/env python3
"""Record both links' traffic from the real claude, for tests/unit/test_recordings.py to replay.

    .venv/bin/python tests/recordings/record.py

Run it again after a change to what the mod sends, or to what the core decides. A recording is a JSON line for each
thing that happened: a request with its answer, a row written to a transcript, or claude's exit for a relaunch.
"""

import json
import lzma
import re
import sys
from pathlib import Path

HERE = Path(__file__).parent
sys.path.insert(0, str(HERE.parent))
from world import NEW, OLD, World, bash  # noqa: E402

from wrapclaude.demo.api import text, thinking, tool  # noqa: E402
from wrapclaude.demo.sandbox import filler  # noqa: E402

RECORDINGS = {
    "mod-compact": (NEW, "auto", "compact"),
    "mod-restart": (NEW, "auto", "restart"),
    "hooks-compact": (NEW, "hooks", "compact"),
    "hooks-restart": (NEW, "hooks", "restart"),
    "old-restart": (OLD, "auto", "restart"),
}
HOOK = "hooks: {ContextThreshold: [{matcher: '70', hooks: [{type: prompt, prompt: Save your notes.}]}]}"
LISTENER = """
import json, threading, time
from pathlib import Path
from wrapclaude.app.supervision import Supervision
from wrapclaude.terminal.runner import Runner
traffic, answer, replace = open(Path.home() / "traffic", "a", buffering=1), Supervision.answer, Runner.replace
def note(at, **fields):
    traffic.write(json.dumps({"at": at, **fields}) + "\\n")
def listening(self, request):
    at, is_wanted, given = time.monotonic(), self._links.wants(request.route), answer(self, request)
    if is_wanted:
        note(at, route=request.route, body=json.loads(request.body), answer=(given or b"").decode())
    return given
def replacing(self, successor):
    replace(self, lambda: note(time.monotonic(), exited=True) or successor())
def follow(read={}):
    while not time.sleep(0.002):
        for path in Path.home().glob(".claude/projects/*/*.jsonl"):
            with path.open("rb") as file:
                file.seek(read.get(path, 0))
                for line in file.read().split(b"\\n")[:-1]:
                    read[path] = read.get(path, 0) + len(line) + 1
                    note(time.monotonic(), path=str(path), row=json.loads(line))
Supervision.answer, Runner.replace = listening, replacing
threading.Thread(target=follow, daemon=True).start()
from wrapclaude.cli import main
main()
"""
ROWS_KEPT = ("user", "assistant", "attachment", "system", "queue-operation")
ATTACHMENTS_KEPT = ("queued_command", "plugin_note", "hook_additional_context", "file", "nested_memory")


def blanked(text):
    """Claude Code's own prompts are not ours to keep. Only their size matters."""
    return re.sub(r"[^\W\d]", "x", text)


def tidied(line):
    if row := line.get("row"):
        kind = row.get("attachment", {}).get("type")
        if row["type"] not in ROWS_KEPT or kind == "prompt_snapshot" or row.get("subtype") == "stop_hook_summary":
            return None
        if kind and kind not in ATTACHMENTS_KEPT:
            row["attachment"], row["rendered"] = {"type": kind}, blanked(json.dumps(row.get("rendered", "")))
    for message in line.get("body", {}).get("events", ()):
        if message.get("door") == "attachment" and message["message"]["name"] not in ATTACHMENTS_KEPT:
            message["message"]["content"] = [text(blanked(block["text"])) for block in message["message"]["content"]]
    return line


def record(name, claude, link, strategy):
    world = World(claude, link)
    try:
        world.configure(f"handoff: {{strategy: {strategy}}}\n{HOOK}")
        world.env["CLAUDE_AUTOCOMPACT_PCT_OVERRIDE"] = "36"  # about 65k, which keeps the recording small
        world.api.pause = 0.06  # so that a reply's first tool has finished before its second call arrives
        (listener := world.home / "listener.py").write_text(LISTENER)
        world.command = [sys.executable, listener]
        screen = world.start()
        world.turn(
            "Never touch production.", [tool("Write", file_path=str(world.project / "ledger.py"), content="N = 0")]
        )
        steps = [
            [thinking("Next."), text(filler(5000)), bash(f"echo FIRST-{n}-"), text("And:"), bash(f"echo SECOND-{n}-")]
            for n in range(16)
        ]
        world.turn("Process every shard.", *steps)
        screen.submit("/wrapclaude:ctx" if world.is_old else "/ctx")
        screen.expect("Filled by")
        lines = map(json.loads, (world.home / "traffic").read_text().splitlines())
        lines = sorted(filter(None, map(tidied, lines)), key=lambda line: line["at"])
        head = {"policy": world.policy.read_text(), "env": {"CLAUDE_AUTOCOMPACT_PCT_OVERRIDE": "36"}, "link": name}
        whole = "".join(json.dumps(line) + "\n" for line in (head, *lines))
        for local, neutral in (
            (world.home, "<home>"),
            (re.sub(r"[\W_]", "-", str(world.home)), ""),
            (sys.executable, "python"),
        ):
            whole = whole.replace(str(local), neutral)
        (HERE / f"{name}.jsonl.xz").write_bytes(lzma.compress(whole.encode()))
    finally:
        world.close()


if __name__ == "__main__":
    for name in sys.argv[1:] or RECORDINGS:
        record(name, *RECORDINGS[name])
