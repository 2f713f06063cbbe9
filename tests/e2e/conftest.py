import os

import pytest
from world import NEW, OLD, World

SETUPS = {"mod": (NEW, "auto"), "hooks": (NEW, "hooks"), "old": (OLD, "auto"), "guarded": (NEW, "guarded")}


def _world(setup):
    claude, link = SETUPS[setup]
    if not claude.exists() and not os.environ.get("REQUIRE_TOOLS"):
        pytest.skip("Claude Code 2.1.63 is not installed: .ci/run installs it")
    world = World(claude, link)
    yield world
    faults, trace = world.log("fault"), world.trace()
    print(*(screen.shown for screen in world.screens), trace, sep="\n")  # shown if the test fails
    world.close()
    assert not world.api.malformed
    assert bool(faults) == getattr(world, "expects_faults", False), faults


@pytest.fixture
def world(request):
    """For a test that names its own setups."""
    yield from _world(request.param)


@pytest.fixture
def mod():
    """Claude Code 2.1.361, through the mod."""
    yield from _world("mod")


@pytest.fixture
def hooks():
    """Claude Code 2.1.361, through hooks."""
    yield from _world("hooks")


@pytest.fixture
def guarded():
    """Claude Code 2.1.361 with managed settings, through the mod and hooks together."""
    yield from _world("guarded")


@pytest.fixture(params=["mod", "hooks", "guarded"])
def any_link(request):
    yield from _world(request.param)


@pytest.fixture(params=["mod", "hooks"])
def either(request):
    yield from _world(request.param)


@pytest.fixture(params=["hooks", "old"])
def without_mods(request):
    yield from _world(request.param)


@pytest.fixture(params=["mod", "hooks", "old"])
def every(request):
    """Both links on 2.1.361, and 2.1.63."""
    yield from _world(request.param)
