"""Every fault at every call of every story. It needs no server but the stand-in, and is here for its length."""

import pytest

from tests.github.stories import STORIES
from tests.github.sweep import sweep


@pytest.mark.parametrize("story", STORIES, ids=lambda story: story.__name__)
def test_no_fault_ends_in_a_wrong_success_and_running_again_recovers(world, story):
    assert sweep(world, story) > 0
