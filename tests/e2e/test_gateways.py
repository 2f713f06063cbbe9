"""Usage figures and errors as real accounts and gateways give them."""

import json

import pictures
import pytest
from world import PAST_RED, bash

from wrapclaude.demo.api import Refusal, tool

RULE = "Never touch production."


def refuse(world, when, refusal):
    def model(request):
        if when(request):
            raise refusal(request)
        return world.replies[request.kind](request)

    world.api.model = model


def goes_on(world, steps):
    world.start()
    world.turn(RULE, *world.steps(steps))
    assert world.steps_run() == list(range(steps)) and f"> {RULE}" in world.requests()[-1].seen


def test_an_advisors_summed_usage_is_not_the_context(any_link):
    def summed(usage):
        steps = [
            usage | {"type": kind, "model": "claude-opus-4-7"} for kind in ("message", "advisor_message", "message")
        ]
        return {name: 2 * count for name, count in usage.items()} | {"iterations": steps}

    any_link.api.reported = summed
    screen = any_link.start()
    any_link.turn(RULE, *any_link.steps(10))
    assert not any_link.sheds() and not any_link.log("threshold")
    screen.expect("5[0-4]% of 167k")


def test_a_413_sheds_the_images_and_leaves_the_limit(any_link):
    def images(request):
        return json.dumps(request.body["messages"]).count('"type": "image"')

    world = any_link
    refuse(world, lambda request: images(request) > 2, lambda _: Refusal("Too big", 413, "request_too_large"))
    for n in range(6):
        (world.project / f"{n}.png").write_bytes(pictures.png(60 + n, 60))
    screen = world.start()
    world.turn(RULE, *([tool("Read", file_path=str(world.project / f"{n}.png"))] for n in range(6)))
    assert not world.script and any(request.refused for request in world.api.requests)
    assert RULE in world.requests()[-1].seen
    screen.expect("% of 167k")


def test_with_no_usage_reported_there_is_a_handoff_at_each_red(mod):
    mod.configure("handoff: {strategy: compact}")
    mod.api.reported = lambda usage: dict.fromkeys(usage, 0)
    goes_on(mod, 50)
    assert len(mod.sheds()) >= 2 and not any(request.refused for request in mod.api.requests)
    assert all(before.tokens > 110_000 for before, _ in mod.sheds())


@pytest.mark.parametrize("world", ["mod", "hooks", "guarded", "old"], indirect=True)
def test_an_overflow_in_a_gateways_own_words_is_rescued_and_learnt(world):
    words = "prompt token count of {} exceeds the limit of 64000"
    refuse(world, lambda request: request.tokens > 64_000, lambda request: Refusal(words.format(request.tokens)))
    goes_on(world, 12)
    rescued_at = world.sheds()[0][1].at
    assert not any(request.refused for request in world.api.requests if request.at > rescued_at)
    world.screen.expect("% of 53k")


def test_with_compaction_disabled_the_work_goes_on(any_link):
    any_link.configure("handoff: {strategy: compact}")
    any_link.env["DISABLE_COMPACT"] = "1"
    goes_on(any_link, 28)
    assert not any_link.requests("compaction")


def test_with_compaction_disabled_print_mode_goes_on(mod):
    mod.env["DISABLE_COMPACT"] = "1"
    mod.script = [mod.jump_to(PAST_RED + 10_000, bash("true")), *mod.steps(5)]
    assert mod.run("-p", RULE).stdout == "Finished 1.\n"
    assert mod.steps_run() == list(range(5)) and not mod.requests("compaction")


def test_the_rescue_after_a_summariser_that_failed_has_the_whole_briefing(guarded):
    guarded.configure("handoff: {strategy: compact}")
    refuse(guarded, lambda request: request.kind == "compaction", lambda _: Refusal("unavailable"))
    goes_on(guarded, 28)
    [(_, after)] = guarded.sheds()
    assert "echo 0 >> steps.log" in after.seen and after.tokens > 45_000
