"""A store with a turn's `commits` and an annex's `renamed`. Never regenerate it.

Its turn committed on a side branch, and moved an ignored file over `a`, which has been put back since.
"""

from pathlib import Path

import pytest

from tests.support import Repo


@pytest.fixture
def old(tmp_path):
    return Repo.unpacked(tmp_path / "old", Path(__file__).with_name("store.tar.gz"))


def test_the_side_branch_is_the_turns(old):
    assert old.snaps.why("side").turn.endswith("/@1")


def test_the_moved_file_does_not_leave(old):
    old.sh("git init -q --bare ../origin.git; git remote add origin ../origin.git; git push -q origin main")
    assert [(one.rule, one.path) for one in old.snaps.plan_push().findings] == [
        ("an older file that took its place", "a")
    ]
