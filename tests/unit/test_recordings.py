"""What the real claude sent over each link, played through the links and the core again. See recordings/record.py."""

import json
import lzma
import re
from pathlib import Path

import pytest
from bench import Rig

from wrapclaude.claude.link import Request
from wrapclaude.claude.quirks import OLDEST
from wrapclaude.model import entries as en

RECORDINGS = sorted((Path(__file__).parents[1] / "recordings").glob("*.xz"))


class Played:
    def __init__(self, path, home, monkeypatch):
        text = lzma.decompress(path.read_bytes()).decode().replace("<home>", home.as_posix())
        head, *lines = map(json.loads, text.splitlines())
        (project := home / "a project").mkdir()
        monkeypatch.chdir(project)
        for name, value in head["env"].items():
            monkeypatch.setenv(name, value)
        link = head["link"].partition("-")[0]
        self.rig = rig = Rig(project, head["policy"], OLDEST if link == "old" else None, link)
        self.recorded, self.answers, self.launches = [], {}, []
        rig.now = lines[0]["at"]
        for line in lines:
            rig.pass_time(max(0, line["at"] - rig.now))
            self._play(line)
        rig.pass_time(5)
        rig.close()

    def _play(self, line):
        if "row" in line:
            Path(line["path"]).parent.mkdir(parents=True, exist_ok=True)
            with Path(line["path"]).open("ab") as file:
                file.write(json.dumps(line["row"]).encode() + b"\n")
        elif "exited" in line:
            self.launches.append(self.rig.runner.successor())
        else:
            number = len(self.recorded)
            self.recorded.append(line["answer"])
            script = self.rig.link.answer(Request(line["route"], json.dumps(line["body"]).encode(), "0"))
            self.rig.start(script, lambda answer: self.answers.update({number: (answer or b"").decode()}))

    @property
    def replayed(self):
        return [self.answers[number] for number in range(len(self.recorded))]


HANDOFF = r'"do":"(?:restart|compact\w*|submit)"|"stop"|"continue": false|Where this work stands'
THRESHOLDS = r"Context filling|Save your notes|ask_note"


def signs(answers, pattern):
    """What was done, and in answer to which request."""
    return [(sign, number) for number, answer in enumerate(answers) for sign in re.findall(pattern, answer)]


@pytest.fixture(params=RECORDINGS, ids=lambda path: path.name.partition(".")[0])
def played(request, home, monkeypatch):
    return Played(request.param, home, monkeypatch)


def test_the_same_things_are_done_at_the_same_requests(played):
    assert signs(played.replayed, HANDOFF) == signs(played.recorded, HANDOFF)
    # These may come a step sooner or later, since the length of this folder's path is part of the context.
    replayed, recorded = signs(played.replayed, THRESHOLDS), signs(played.recorded, THRESHOLDS)
    assert [sign for sign, _ in replayed] == [sign for sign, _ in recorded]
    assert not any("A fault" in answer for answer in played.replayed)


def test_each_summary_has_the_rule_the_request_and_the_file(played):
    summaries = [answer for answer in played.replayed if "Where this work stands" in answer]
    assert summaries
    for summary in summaries:
        assert all(fact in summary for fact in ("> Never touch production.", "> Process every shard.", "ledger.py"))


def test_the_history_has_each_result_once_and_in_the_turn_of_its_reply(played):
    results = [entry for entry in played.rig.session.state.history.recent if isinstance(entry, en.Result)]
    turns = {result.text: result.turn for result in results[1:]}
    assert sorted(result.text for result in results[1:]) == sorted(
        f"{which}-{n}-" for which in ("FIRST", "SECOND") for n in range(16)
    )
    assert all(turns[f"FIRST-{n}-"] == turns[f"SECOND-{n}-"] for n in range(16))
