"""Telling what came with others' commits from what a call did itself."""

import re
from collections.abc import Iterator
from itertools import dropwhile, groupby, pairwise

from gitsnap.capture.looks import Look, committed_side, same_side
from gitsnap.git.history import existing, head_reflog, is_ancestor
from gitsnap.git.merging import merged_paths
from gitsnap.git.nesting import inner_git
from gitsnap.git.objects import Objects
from gitsnap.git.process import Git
from gitsnap.git.trees import TreeView, differences
from gitsnap.repo.repo import Repo
from gitsnap.sessions.states import State
from gitsnap.store.records import FileStep
from gitsnap.store.steps import AGENT, INCOMING, UNCERTAIN

_OWN_COMMIT = r"(cherry-pick|revert|am)\b|commit(?! \(merge\))"
_MOST_MOVES = 2000


def _moves_by_others(
    git: Git, last_head: str, head: str, since_ns: int, until_ms: int | None = None
) -> list[tuple[str, str]] | None:
    """Return each unbroken run of pulls, merges and switches in that time; None if no reflog tells."""
    entries = head_reflog(git, _MOST_MOVES)
    if until_ms is not None:
        entries = list(dropwhile(lambda one: one.time > until_ms // 1000 or one.commit.oid != head, entries))
    # HEAD may have come by its old place again on the way, as a rebase does.
    since = since_ns // 10**9
    earlier = [n for n, entry in enumerate(entries) if entry.commit.oid == last_head]
    if not earlier or entries[0].commit.oid != head:
        return None
    start = next((n for n in earlier if entries[n].time <= since), earlier[-1])
    moves = []
    for old, new in pairwise(reversed(entries[: start + 1])):
        goes_back = new.action.startswith("reset") and is_ancestor(git, new.commit.oid, old.commit.oid)
        moves.append(
            (not goes_back and not re.match(_OWN_COMMIT, new.action), old.commit.oid, new.commit.oid)
        )
    runs = (list(run) for by_others, run in groupby(moves, key=lambda move: move[0]) if by_others)
    return [(run[0][1], run[-1][2]) for run in runs]


def arrivals_between(objects: Objects, git: Git, old: State, new: State) -> Iterator[tuple[str, FileStep]]:
    """Yield (owner, change) as hooks would have seen them, for the files that others' commits changed."""
    if not (old.head and new.head) or old.head == new.head:
        return
    arrived: dict[str, list[FileStep]] = {}
    for move in _moves_by_others(git, old.head, new.head, old.time * 10**6, new.time) or ():
        for path, before, after in differences(git, *move):
            arrived.setdefault(path, []).append(FileStep(path, committed_side(before), committed_side(after)))
    views = TreeView(objects, old.tree), TreeView(objects, new.tree)
    for path, changes in arrived.items():
        side, last = (committed_side(view.file(path)) for view in views)
        if side in (last, changes[-1].after):  # as after a return from a side branch: nothing came
            continue
        for theirs in changes:
            if side != theirs.before:
                yield AGENT, FileStep(path, side, theirs.before)
            yield INCOMING, theirs
            side = theirs.after
        if side != last:
            yield AGENT, FileStep(path, side, last)


def _first_arrival(repo: Repo, look: Look, since_ns: int) -> list[tuple[str, str]]:
    """Return the move by which others' commits filled a branch that had none at the last look."""
    since = since_ns // 10**9
    entries = [entry for entry in head_reflog(repo.git, _MOST_MOVES) if entry.time >= since]
    if not (entries and look.head) or re.match(_OWN_COMMIT, entries[-1].action):
        return []
    first = entries[-1].commit.oid
    later = _moves_by_others(repo.git, first, look.head, since_ns)
    return [(repo.shared.objects.empty_tree, first), *(later or ())]


def _moved_heads(repo: Repo, look: Look) -> Iterator[tuple[Git, str, str, str]]:
    """Yield the git, the prefix, and the old and new HEAD of each repository whose HEAD has moved."""
    if look.head and look.head != look.last_head and not look.is_first:
        yield repo.git, "", look.last_head or "", look.head
    for path, new in look.inner.items():
        old = look.last_inner.get(path)
        if old and old.head and new.head and new.git_dir and old.head != new.head:
            git = inner_git(repo.git, f"{repo.root}/{path}", new.git_dir)
            if existing(git, [old.head]):
                yield git, f"{path}/", old.head, new.head


def _being_merged(repo: Repo, look: Look) -> Iterator[str]:
    """Yield the paths that the turn's unfinished merges bring changes to, in any repository."""
    for root, merge in look.merges_of_the_turn():
        if not root:
            yield from merged_paths(repo.git, merge, repo.shared.objects.empty_tree)
        elif (inner := look.inner.get(root)) and inner.git_dir:
            git = inner_git(repo.git, f"{repo.root}/{root}", inner.git_dir)
            yield from (f"{root}/{path}" for path in merged_paths(git, merge, repo.shared.objects.empty_tree))


def split_changes(repo: Repo, look: Look, looked_ns: int) -> Iterator[tuple[int, str | None, FileStep]]:
    """Yield (phase, owner, change), with an owner only where the call's own is overruled.

    A file that others' commits changed has up to three phases: back to the old commit, on to the new
    one, and from there to how it is now. What happens to the files of an unfinished merge is part of it:
    reversing a resolution alone would bring back the conflict markers.
    """
    # The reflog counts whole seconds, and a move in the second in which a call began is likely its own.
    since_ns = max(look.last_scan_ns, looked_ns - 10**9)
    arrived: dict[str, FileStep] = {}
    owners: dict[str, str] = {}
    for git, prefix, last_head, head in _moved_heads(repo, look):
        moves = (
            _moves_by_others(git, last_head, head, since_ns)
            if last_head
            else _first_arrival(repo, look, since_ns)
        )
        for old, new in [(last_head, head)] if moves is None else moves:
            for inside, before, after in differences(git, old, new):
                path = prefix + inside
                owners[path] = UNCERTAIN if moves is None else INCOMING
                first = arrived[path].before if path in arrived else committed_side(before)
                arrived[path] = FileStep(path, first, committed_side(after))
    merging = set(_being_merged(repo, look))
    unfiltered = {f"{inner.path}/{path}" for inner in look.inner.values() for path in inner.unfiltered}
    for change in look.changes:
        if change.path in merging:
            yield 1, INCOMING, change
            continue
        theirs = arrived.get(change.path)
        if theirs is None or same_side(change.before, theirs.after):  # as after a return from a side branch
            yield 2, None, change
            continue
        if change.path in unfiltered:  # the commits' versions are not what the file held
            yield 1, UNCERTAIN, change
            continue
        if not same_side(change.before, theirs.before):
            yield 0, None, change._replace(after=theirs.before)
        yield 1, owners[change.path], theirs
        if not same_side(theirs.after, change.after):
            yield 2, None, change._replace(before=theirs.after)
