"""Pruning copies what stays outside the lock."""

import pytest

from gitsnap.git.keeping import pack_reachable
from gitsnap.store import inner
from tests.support import Repo


@pytest.mark.parametrize("meanwhile", ["added", "dropped", "both"])
@pytest.mark.slow
def test_exactly_what_is_needed_stays_and_only_news_is_copied_under_the_lock(
    repo, snaps, monkeypatch, meanwhile
):
    def record(text):
        repo.write("nest/new", text)
        return session.checkpoint(message=text).id

    session = snaps.pre("S")
    _, second, _ = map(record, ("KEPT-first", "KEPT-second", "KEPT-third"))
    bases = []

    def come_between(git, folder, roots, earlier=None):
        packed = pack_reachable(git, folder, roots, earlier)
        bases.append(earlier is not None)
        if len(bases) == 1 and meanwhile != "dropped":
            record("KEPT-added")
        if len(bases) == 1 and meanwhile != "added":
            repo.snap("purge", "S", "--record", second, "--yes")
        return packed

    monkeypatch.setattr(inner, "pack_reachable", come_between)
    with repo.opened() as opened:
        inner.prune_inner(opened)
    assert bases == [False, True] * (1 if meanwhile == "added" else 2)
    held = (
        Repo(repo.path / ".git/gitsnap/inner.git")
        .run("git", "cat-file", "--batch", "--batch-all-objects")
        .out
    )
    assert "KEPT-first" in held and ("KEPT-second" in held) == (meanwhile == "added")
    assert ("KEPT-added" in held) == (meanwhile != "dropped")
    assert snaps.fsck().problems == ()
