"""A large file is backed up as a stream."""

import hashlib
import os
import random
import tracemalloc

import pytest

from gitsnap.sessions import backups
from gitsnap.system.reading import stream_file
from tests.support import refusal


@pytest.mark.parametrize(
    "block", [b"text\n" * 200_000, random.Random(1).randbytes(1_000_000)], ids=["text", "noise"]
)
def test_it_takes_little_memory_and_comes_back_whole(repo, session, block):
    repo.write("large", block * 24)
    session.backup("a")
    tracemalloc.start()
    backup = session.backup("large")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 12 << 20 and hashlib.sha256(block * 24).hexdigest() in str(backup.to_json())
    repo.write("large", "lost\n")
    repo.snap("rewind", backup.id, "--yes")
    assert (repo.path / "large").read_bytes() == block * 24
    repo.git("--git-dir=.git/gitsnap/private.git", "fsck", "--strict")


def test_one_that_shrinks_meanwhile_is_refused(repo, session, monkeypatch):
    repo.write("large", bytes(5 << 20))
    monkeypatch.setattr(backups, "change_time", lambda info: os.truncate(repo.path / "large", 9) or 0)
    assert "changed" in refusal("cannot-back-up", session.backup, "large").message
    repo.assert_healthy()


@pytest.mark.parametrize("pruned", ["never", "the draft", "the blob"])
def test_recording_and_pruning_go_on_while_it_streams(repo, session, monkeypatch, pruned):
    content, passes = b"text\n" * (3 << 20), []
    repo.write("large", content)
    prune = ("--git-dir=.git/gitsnap/private.git", "prune", "--expire=now")

    def stream_slowly(path, size):
        passes.append(path)
        for number, chunk in enumerate(stream_file(path, size)):
            if number == 2 and len(passes) == 1:
                assert repo.run("timeout", "20", "git", "snap", "checkpoint", "-m", "meanwhile").code == 0
                pruned == "the draft" and repo.git(*prune)
            yield chunk

    def store_late(*args, store=backups.writing, **options):
        pruned == "the blob" and repo.git(*prune)
        return store(*args, **options)

    monkeypatch.setattr(backups, "stream_file", stream_slowly)
    monkeypatch.setattr(backups, "writing", store_late)
    assert session.read(session.backup("large").id) == content
    assert len(passes) == (1 if pruned == "never" else 2)
    assert repo.snaps.fsck().ok
