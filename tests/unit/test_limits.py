"""What is taken for the size of the context and for its limit."""

import pictures
import pytest
from bench import Bench, Rig, used
from hypothesis import given
from hypothesis import strategies as st
from transcripts import Transcript

from wrapclaude.claude import refusals
from wrapclaude.claude.transcript import rows
from wrapclaude.model import actions as a
from wrapclaude.model import events as e
from wrapclaude.model.readings import MESSAGES, REPLIES, Entered, RequestSent


@pytest.mark.parametrize(
    ("words", "limit"),
    [
        ("prompt is too long: 208310 tokens > 200000 maximum", 200_000),
        ("Prompt is too long", 0),
        ("API Error: 400 Input is too long for requested model.", 0),
        ("prompt token count of 70123 exceeds the limit of 64000", 64_000),
        ("input length and `max_tokens` exceed context limit: 186433 + 20000 > 200000, decrease input length", 180_000),
        ("This model's maximum context length is 65536 tokens. However, you requested 66434 tokens (58242 in the\n"
         "    messages, 8192 in the completion).", 57_344),
        ("This endpoint's maximum context length is 131,072 tokens. You asked for about 140000", 131_072),
        ("The input (345516 tokens) is longer than the model's context length (262144 tokens).", 262_144),
        ("Prompt too long: 32799 tokens exceeds max context window of 32768 tokens", 32_768),
        ("The input token count (1200293) exceeds the maximum number of tokens allowed (1048576).", 1_048_576),
        ('{"error":{"code":"context_length_exceeded"}}', 0),
        ("litellm.ContextWindowExceededError: BadRequestError", 0),
        ("Your input exceeds the context window of this model. Please adjust your input", 0),
        ("request (40123 tokens) exceeds the available context size (32768 tokens), try increasing it", 32_768),
        ("Range of input length should be [1, 129024]", 129_024),
        ("Your request exceeded model token limit: 262144", 262_144),
        ("This model's maximum prompt length is 131072 but the request contains 140001 tokens.", 131_072),
        ("API Error: 413 input length 70000 exceeds the maximum allowed input length of 60000 tokens", 60_000),
    ],
)  # fmt: skip
def test_an_overflow_is_known_in_any_gateways_words(words, limit):
    assert refusals.read(words) == ("tokens", limit)


@pytest.mark.parametrize(
    "words",
    ["Request too large (max 32MB). Try a smaller file.", "API Error: 413 <title>413</title>", "Payload Too Large"],
)
def test_a_413_is_about_bytes(words):
    assert refusals.read(words) == ("bytes", 0)


@pytest.mark.parametrize(
    "words",
    [
        "API Error: 429 Request too large for this model on tokens per min (TPM): Limit 30000, Requested 41000",
        "This request would exceed your rate limit of 20,000 input tokens per minute. Reduce the prompt length",
        "max_tokens: 64000 > 32000, which is the maximum allowed number of output tokens",
        "Claude's response exceeded the 32000 output token maximum.",
        "API Error: 400 invalid `signature` in `thinking` block",
        "Credit balance is too low",
    ],
)
def test_other_errors_are_no_overflow(words):
    assert refusals.read(words) is None


@given(
    st.text() | st.lists(st.sampled_from(["prompt is too long", " limit ", "1,,,", "9" * 12, " > ", "+ "])).map("".join)
)
def test_any_error_can_be_read(words):
    refusal = refusals.read(words)
    assert refusal is None or refusal.limit >= 0


@pytest.mark.parametrize(
    ("data", "tokens"),
    [(pictures.png(200, 200), 53), (pictures.png(1000, 1000), 1333), (pictures.png(8000, 4000), 4424),
     (pictures.pdf(1), 2300), (pictures.pdf(40), 92_000), (b"%PDF-1.4 cut short", 1500), (b"no image", 1500)],
    ids=["icon", "screenshot", "huge", "page", "book", "broken PDF", "broken image"],
)  # fmt: skip
def test_an_image_weighs_by_its_pixels_and_a_pdf_by_its_pages(data, tokens, capfd):
    result = {"type": "tool_result", "content": [pictures.block(data)]}
    assert rows.weight_of(result, "Read").media_tokens == tokens
    assert capfd.readouterr() == ("", "")


@pytest.fixture
def bench(home, project):
    return Bench(home, project, "")


def usable(bench):
    return bench.state.capacity.scale.usable


def test_a_learnt_limit_rises_to_what_is_accepted_and_is_forgotten_past_what_was_refused(bench):
    bench.send(used(60_000), e.Readings([Entered(MESSAGES, "word " * 8000)]), e.RequestRefused(0))
    assert bench.state.capacity.window == 60_000
    bench.send(used(66_000))
    assert bench.state.capacity.window == 66_000
    bench.send(used(90_000))
    assert usable(bench) == 167_000


def test_a_learnt_limit_is_forgotten_when_the_model_changes(bench):
    bench.send(e.RequestRefused(64_000), e.Limits(167_000, 200_000, "claude-test"))
    assert usable(bench) < 64_000
    bench.send(e.Limits(167_000, 200_000, "another"), e.Limits(167_000, 200_000, "claude-test"))
    assert usable(bench) == 167_000


@pytest.mark.parametrize("media_tokens", [0, 1500])
def test_an_early_compaction_teaches_a_limit_only_the_second_time_and_never_among_images(home, project, media_tokens):
    bench = Bench(home, project, "", compact=False)
    for time in (1, 2):
        bench.send(e.Readings([Entered("Read", "", media_tokens)]), used(80_000), e.CompactionStarting("auto", False))
        assert (usable(bench) < 80_000) == (time == 2 and not media_tokens)
        bench.send(e.SessionStarted(bench.transcript.session, "", "", "compact"))


def test_with_no_usage_the_estimate_is_the_size_and_only_the_last_step_is_unread(bench):
    for _ in range(10):
        bench.send(e.Readings([RequestSent(), Entered(REPLIES, "ok"), Entered("Bash", "some words " * 1800)]))
    gauge = bench.state.window.gauge
    assert 65_000 < gauge.tokens < 72_000 and gauge.unread < 11_000 and 3500 < gauge.growth < 5500


def at_a_compaction_that_fails(bench, outcome="ended"):
    bench.reach_red() if outcome == "ended" else bench.send(e.TurnEnded(outcome))
    return bench.send(e.ContextFreed(took=False))


def test_a_compaction_that_fails_is_followed_by_a_new_session(bench):
    assert [type(action) for action in at_a_compaction_that_fails(bench)] == [a.Restart]


def test_after_both_ways_have_failed_a_full_context_is_still_rescued(bench):
    at_a_compaction_that_fails(bench)
    assert [type(action) for action in bench.send(e.ContextFreed(took=False))] == [a.Submit]
    assert bench.send(e.TurnStarted(), used(170_000), e.BatchEnded()) == []
    assert [type(action) for action in at_a_compaction_that_fails(bench, "too_long")] == [a.Restart]
    assert bench.send(e.ContextFreed(took=False)) == []


def test_a_compaction_that_the_users_hook_blocks_is_not_got_round(bench):
    bench.reach_red()
    assert a.Restart not in map(type, bench.send(e.CompactionBlocked(), e.ContextFreed(took=False)))


@pytest.mark.parametrize("strategy", ["compact", "restart"])
def test_an_idle_compaction_gets_the_briefing_and_starts_nothing(home, project, strategy):
    bench = Bench(home, project, f"handoff: {{strategy: {strategy}}}", compact=False, restart_is_relaunch=True)
    *_, added = actions = bench.send(used(90_000), e.TurnEnded("ended"), e.CompactionStarting("auto", False))
    assert {type(action) for action in actions} == {a.Summarise} and "> Never touch production." in added.summary
    assert usable(bench) == 167_000


def test_through_the_mod_an_idle_compaction_is_a_handoff_and_one_made_ahead_is_not_paid_for(bench):
    assert [type(action) for action in bench.send(e.CompactionStarting("ahead", True))] == [a.SkipCompaction]
    *_, replaced = bench.send(used(90_000), e.TurnEnded("ended"), e.CompactionStarting("auto", True))
    assert "> Never touch production." in replaced.briefing.words and usable(bench) == 167_000


def test_through_hooks_a_summary_made_ahead_gets_a_briefing_that_is_up_to_date(home, project):
    hooks, t = Rig(project, link="hooks"), Transcript.of(home, project)
    hooks.hook(t, "UserPromptSubmit", prompt="Go.")
    t.user("Go.")
    t.bash("early", grows=120_000)
    hooks.hook(t, "PreCompact", trigger="auto")
    t.user("Said after the summary was begun.")
    t.bash("late", grows=20_000)
    assert "> Said after the summary was begun." in str(hooks.hook(t, "SessionStart", "/part/0", source="compact"))
    hooks.close()
