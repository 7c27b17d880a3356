"""What came first is never read off the clock."""

import time

import pytest

from gitsnap.store.shelf import Shelf
from tests.restore.restoring import by_tool, undo


@pytest.fixture
def set_clock(monkeypatch):
    real = time.time_ns
    return lambda seconds: monkeypatch.setattr(time, "time_ns", lambda: real() + seconds * 10**9)


def test_a_step_back_hides_no_backup(repo, session, set_clock):
    repo.sh("echo '*.gen' > .gitignore; echo mine > x.gen")

    def edits():
        set_clock(0)
        by_tool(repo, "x.gen", "first\n")
        set_clock(60)
        by_tool(repo, "x.gen", "second\n")

    set_clock(60)
    repo.turn("S", edits)
    undo(repo)
    assert repo.read("x.gen") == "mine\n"


def test_a_step_back_does_not_reorder_sessions(repo, snaps, set_clock):
    set_clock(60)
    first = snaps.pre("S")
    repo.turn("S", "echo 1 > a")
    first.post()
    set_clock(0)
    snaps.pre("T")
    repo.turn("T", "echo 2 > a")
    assert [undo(repo).session, undo(repo).session] == ["T", "S"]


def test_a_turns_end_reads_no_earlier_backup(repo, session, set_clock, monkeypatch):
    earlier = {backup.id for backup in session.backup_all(["a", "b", ".env"])}
    set_clock(5)
    asked, read = set(), Shelf.read
    monkeypatch.setattr(Shelf, "read", lambda shelf, ids: (asked.update(ids), read(shelf, ids))[1])
    repo.turn("S", lambda: by_tool(repo, "a", "1"))
    assert asked and not asked & earlier
