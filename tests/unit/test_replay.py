"""`ctx replay`: chains, and the bill."""

import json
import shutil
import uuid
from datetime import UTC, datetime

import pytest
from transcripts import Transcript

from wrapclaude.claude.transcript.parser import STORY_CALL
from wrapclaude.model.entries import Seed
from wrapclaude.model.marker import BRIEFING, marker


class Timed(Transcript):
    """With a clock, and usage that tells what was read from the cache and what was written to it."""

    now, cached, lifetime = 1e9, 0, "5m"

    def row(self, kind, **fields):
        self.now += 1
        return super().row(kind, timestamp=datetime.fromtimestamp(self.now, UTC).isoformat(), **fields)

    def exchange(self, tokens, after=0, is_cached=True, pause_in_turn=0):
        self.now += after
        self.user("Go on.")
        self.now += pause_in_turn
        read, self.cached = self.cached * is_cached, tokens
        usage = {
            "cache_read_input_tokens": read, "cache_creation_input_tokens": tokens - read, "output_tokens": 100,
            "cache_creation": {f"ephemeral_{self.lifetime}_input_tokens": tokens - read},
        }  # fmt: skip
        message = {"id": uuid.uuid4().hex, "model": "claude-test", "content": "Done.", "usage": usage}
        for _ in range(2):  # each block of a reply has a row, with the usage again
            self.row("assistant", message=message)


@pytest.fixture
def t(home, project):
    return Timed.of(home, project)


@pytest.fixture
def replay(ctx):
    return lambda *arguments: [json.loads(line) for line in ctx("replay", "--json", *arguments).splitlines()]


def events(lines, *names):
    return [line for line in lines if line["event"] in names]


def with_a_pause(t, size=120_000, **pause):
    t.exchange(20_000)
    t.exchange(size)
    t.exchange(size + 1000, **{"after": 600, "is_cached": False} | pause)
    t.exchange(size + 2000)


@pytest.mark.parametrize("cold_cache", ["offer", "auto"])
@pytest.mark.parametrize("strategy", ["compact", "restart"])
def test_a_handoff_on_a_cold_cache_is_priced(t, replay, ctx, cold_cache, strategy):
    ctx("config", "set", "cold_cache", cold_cache)
    ctx("config", "set", "handoff.strategy", strategy)
    with_a_pause(t)
    lines = replay()
    bill, (*_, third, fourth) = lines[-1]["bill"], [step["tokens"] - 100 for step in events(lines, "step")]
    assert [line["event"] for line in events(lines, "handoff", "cold_handoff")] == ["cold_handoff"]
    before = 120_000 * 1.25 + 20_000 * 0.1 + 4 * 100 * 5
    assert bill["recorded"] == before + 122_000 * 1.25 + 121_000 * 0.1
    assert bill["replayed"] == pytest.approx(before + fourth * 1.25 + third * 0.1, abs=1) and third < 30_000
    assert (bill["rewriting"], bill["pauses"]) == (120_000 * 1.25, 1)
    drawn = ctx("replay")
    assert f"saved {bill['saved_percent']}%" in drawn and ("You take every offer" in drawn) == (cold_cache == "offer")
    assert max(map(len, drawn.splitlines())) <= 80


@pytest.mark.parametrize(
    ("lifetime", "pause", "pauses"),
    [
        ("5m", {"size": 90_000}, 1),
        ("5m", {"after": 0, "pause_in_turn": 600}, 1),
        ("5m", {"is_cached": True}, 0),
        ("5m", {"after": 200}, 0),
        ("1h", {}, 0),
    ],
)
def test_with_no_lapse_before_a_prompt_on_a_large_context_the_bills_are_equal(t, replay, lifetime, pause, pauses):
    t.lifetime = lifetime
    with_a_pause(t, **pause)
    bill = replay()[-1]["bill"]
    assert bill["replayed"] == bill["recorded"] and bill["pauses"] == pauses


def test_an_hours_cache_costs_more_and_off_saves_nothing(t, replay, ctx):
    ctx("config", "set", "cold_cache", "off")
    t.lifetime = "1h"
    with_a_pause(t, after=4000)
    bill = replay()[-1]["bill"]
    assert bill["rewriting"] == 120_000 * 2 and bill["saved_percent"] == 0


def test_a_note_that_no_handoff_follows_is_a_cost(t, replay, ctx):
    for size in range(20_000, 157_000, 2000):
        t.exchange(size)
    bill = replay()[-1]["bill"]
    assert bill["replayed"] - bill["recorded"] == pytest.approx(bill["notes"], abs=1) and bill["notes"] > 15_000
    assert "would have cost" in ctx("replay")


def handed_on(earlier, turn):
    later = Timed(earlier.path.parent)
    later.user(marker(Seed(turn, earlier.session)))
    later.exchange(25_000)
    return later


def test_a_chain_is_drawn_from_its_start_without_what_a_resume_added(t, replay, ctx):
    t.exchange(20_000)
    second = handed_on(t, 2)
    third = handed_on(second, 4)
    t.exchange(99_000)
    lines = replay(third.session)
    assert lines[0]["sessions"] == [t.session, second.session, third.session] and lines[-1]["peak"] == 25_000
    assert [(line["event"], line["turn"]) for line in lines[1:-1]] == [
        ("step", 2), ("new_session", 2), ("step", 4), ("new_session", 4), ("step", 6),
    ]  # fmt: skip
    assert f"handed off to session {second.session[:8]}" in ctx("replay", third.session)
    t.path.unlink()
    assert f"transcript of {t.session[:8]} is gone" in ctx("replay", third.session)


def test_a_handoff_in_place_is_told_from_a_compaction(t, replay):
    through_hooks = {"type": "hook_additional_context", "content": [f"{BRIEFING}: the context was full."]}
    for briefing in (
        lambda: t.user([{"type": "tool_result", "tool_use_id": f"{STORY_CALL}1", "content": "The story."}]),
        lambda: t.user("A summary.", isCompactSummary=True),
        lambda: t.row("attachment", attachment=through_hooks),
    ):
        t.exchange(30_000, is_cached=False)
        t.row("system", subtype="compact_boundary")
        briefing()
    assert [line["is_handoff"] for line in events(replay(), "compaction")] == [True, False, True]


def test_all_totals_the_project_and_prices_each_request_once(t, replay, ctx):
    with_a_pause(t)
    later = handed_on(t, 8)
    (other := Timed(t.path.parent)).exchange(40_000)
    shutil.copy(other.path, other.path.with_stem(str(uuid.uuid4())))
    other.path.with_stem("broken").write_text("not a transcript")
    lines = replay("--all")
    apart = sum(replay(each.session)[-1]["bill"]["recorded"] for each in (later, other))
    assert len(events(lines, "end")) == 3 and lines[-1]["event"] == "total" and lines[-1]["bill"]["recorded"] == apart
    assert later.session[:8] in ctx("replay", later.session, other.session)
