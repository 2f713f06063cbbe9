"""A random user and a failing API, around handoffs.

SEEDS=200 runs the first 200 seeds, and SEEDS=40-59 those. BARE=1 runs them with no wrapclaude, as the control.
"""

import os

import pytest
from random_user import RandomUser


def seeds():
    first, _, last = os.environ.get("SEEDS", "6").partition("-")
    return range(int(first), int(last) + 1) if last else range(int(first))


@pytest.mark.parametrize("seed", seeds())
def test_nothing_is_lost_repeated_or_stuck(seed):
    user = RandomUser(seed, is_bare="BARE" in os.environ)
    try:
        user.run()
        assert not user.complaints()
    finally:
        print(user.story())  # shown if the test fails
        user.world.close()
