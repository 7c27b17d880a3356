"""Telling what came with others' commits from what a call did itself."""

import re
from collections.abc import Iterator
from itertools import groupby, pairwise

from gitsnap.capture.looks import Look, committed_side, same_side
from gitsnap.git.history import head_reflog, is_ancestor
from gitsnap.git.trees import differences
from gitsnap.repo.repo import Repo
from gitsnap.store.records import FileStep
from gitsnap.store.steps import INCOMING, UNCERTAIN

_OWN_COMMIT = r"(cherry-pick|revert|am)\b|commit(?! \(merge\))"
_MOST_MOVES = 2000


def _moves_by_others(repo: Repo, look: Look) -> list[tuple[str, str]] | None:
    """Return each unbroken run of pulls, merges and switches since the last look; None if no reflog tells."""
    entries = head_reflog(repo.git, _MOST_MOVES)
    # HEAD may have come by its old place again on the way, as a rebase does.
    since = look.last_scan_ns // 10**9
    earlier = [n for n, entry in enumerate(entries) if entry.commit.oid == look.last_head]
    if not earlier or entries[0].commit.oid != look.head:
        return None
    start = next((n for n in earlier if entries[n].time <= since), earlier[-1])
    moves = []
    for old, new in pairwise(reversed(entries[: start + 1])):
        goes_back = new.action.startswith("reset") and is_ancestor(repo.git, new.commit.oid, old.commit.oid)
        moves.append(
            (not goes_back and not re.match(_OWN_COMMIT, new.action), old.commit.oid, new.commit.oid)
        )
    runs = (list(run) for by_others, run in groupby(moves, key=lambda move: move[0]) if by_others)
    return [(run[0][1], run[-1][2]) for run in runs]


def split_changes(repo: Repo, look: Look) -> Iterator[tuple[int, str | None, FileStep]]:
    """Yield (phase, owner, change), with an owner only where the call's own is overruled.

    A file that others' commits changed has up to three phases: back to the old commit, on to the new
    one, and from there to how it is now.
    """
    arrived: dict[str, FileStep] = {}
    owner = INCOMING
    if look.last_head and look.head and look.head != look.last_head:
        moves = _moves_by_others(repo, look)
        if moves is None:
            owner, moves = UNCERTAIN, [(look.last_head, look.head)]
        for old, new in moves:
            for path, before, after in differences(repo.git, old, new):
                first = arrived[path].before if path in arrived else committed_side(before)
                arrived[path] = FileStep(path, first, committed_side(after))
    for change in look.changes:
        if (theirs := arrived.get(change.path)) is None:
            yield 2, None, change
            continue
        if not same_side(change.before, theirs.before):
            yield 0, None, change._replace(after=theirs.before)
        yield 1, owner, theirs
        if not same_side(theirs.after, change.after):
            yield 2, None, change._replace(before=theirs.after)
