"""Pruning lets others in between its steps, and loses nothing that they record meanwhile."""

import fcntl
import os

import pytest

from gitsnap.git import compacting
from gitsnap.recorder import delivery, events
from gitsnap.sessions import backups
from gitsnap.store.lookup import named_session
from gitsnap.store.retention import compact_private
from gitsnap.system.locks import Lock
from tests.conversations.talking import Talker


@pytest.fixture
def between_steps(monkeypatch):
    """Make the steps tiny, and return the actions to take in the pauses, one in each."""
    actions = []
    monkeypatch.setattr(compacting, "_HOLD_SECONDS", 0)
    monkeypatch.setattr(compacting, "_STEP_COST", 100_000)
    monkeypatch.setattr(compacting, "_SMALL_PACK_COST", 50_000)
    monkeypatch.setattr(Lock, "give_way", lambda _: actions and actions.pop(0)())
    return actions


def _private(repo, *command):
    return repo.git("--git-dir=.git/gitsnap/private.git", *command)


def _compact(repo):
    with repo.opened() as opened:
        compact_private(opened)
        assert not opened.take_warnings()


@pytest.mark.parametrize("meanwhile", ["a backup of the same bytes", "another compaction"])
@pytest.mark.parametrize("packed", [False, True])
def test_what_is_needed_between_two_steps_stays(repo, session, between_steps, packed, meanwhile):
    repo.write(".git/info/exclude", "f*\n")
    for number in range(7):
        repo.write(f"f{number}", os.urandom(60_000))
    kept = [session.backup(f"f{number}") for number in range(4)]
    loose = [_private(repo, "hash-object", "-w", f"f{number}") for number in range(4, 7)]
    if packed:
        everything = "git cat-file --batch-all-objects --batch-check='%(objectname)'"
        repo.sh(f"cd .git/gitsnap/private.git; {everything} | git pack-objects -q objects/pack/pack")
        _private(repo, "prune-packed")
    if meanwhile == "another compaction":
        between_steps.append(lambda: _compact(repo))
    else:
        between_steps.append(lambda: kept.extend(session.backup(f"f{number}") for number in (4, 5)))
    _compact(repo)
    assert not between_steps
    assert [session.read(backup.id) for backup in kept] == [
        (repo.path / backup.original_path).read_bytes() for backup in kept
    ]
    assert loose[2] not in _private(repo, "cat-file", "--batch-all-objects", "--batch-check")
    assert not _private(repo, "fsck", "--strict", "--no-dangling")


def test_many_files_are_read_before_the_lock_is_taken(repo, snaps, session, monkeypatch):
    paths, read, unlocked = [f"f{number}" for number in range(30)], backups._read, []
    for path in paths:
        repo.write(path, path)

    def watched(opened, backup):
        with open(repo.path / ".git/gitsnap/store.flock") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        unlocked.append(backup.path)
        return read(opened, backup)

    monkeypatch.setattr(backups, "_read", watched)
    with repo.opened() as opened:
        backups.back_up(named_session(opened, "S"), [str(repo.path / path) for path in paths])
    assert unlocked == paths and snaps.fsck().ok


def test_a_hook_leaves_long_pruning_to_another_process(repo, monkeypatch):
    started = []
    monkeypatch.setattr(compacting, "_MANY_OBJECTS", -1)
    monkeypatch.setattr(delivery, "start_detached", started.append)
    repo.git("config", "snap.keepBytes", "100k")
    repo.write(".git/info/exclude", "f\n")
    talker = Talker(repo)
    for word in ("OLD", "NEW"):
        repo.write("f", word * 20_000)
        talker.send(events.BEFORE_TOOL, call=events.ToolCall((str(repo.path / "f"),), id=word))
        talker.turns(word[0])
    garbage = _private(repo, "prune", "--dry-run", "--expire=now")
    assert garbage and started
    started[0]()
    _private(repo, "prune-packed")  # a second hold of the lock writes the pending commit again
    assert not _private(repo, "prune", "--dry-run", "--expire=now")
