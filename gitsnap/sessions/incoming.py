"""Telling what came with others' commits from what a call did itself."""

import re
from collections.abc import Iterable, Iterator
from itertools import dropwhile, groupby, pairwise

from gitsnap.capture.looks import Look, committed_side, same_side
from gitsnap.git.history import ReflogLine, existing, head_reflog, is_ancestor, log, reflog_after, unreached
from gitsnap.git.merging import merged_paths
from gitsnap.git.nesting import inner_git
from gitsnap.git.objects import Objects
from gitsnap.git.process import Git
from gitsnap.git.trees import TreeView, differences
from gitsnap.repo.repo import Repo
from gitsnap.sessions.activity import RUNNING, Activity
from gitsnap.sessions.states import State
from gitsnap.store.records import FileStep
from gitsnap.store.steps import AGENT, INCOMING, UNCERTAIN

_OWN_COMMIT = r"(cherry-pick|revert|am)\b|commit(?! \(merge\))"
_CREATES = r"(commit|cherry-pick|revert|am)\b(?!.*: fast-forward$)|merge\b.*: Merge made by"
_COMMITTING = r"\bgit\b.* (commit|cherry-pick|revert|am|merge)\b"
_AMEND = "commit (amend)"
_MOST_MOVES = 2000


def follow_reflogs(repo: Repo, look: Look, activity: Activity) -> dict[str, list[ReflogLine]]:
    """Return HEAD's moves since the last look, by git folder, and note the commits that calls made."""
    folders = filter(None, (repo.git_dir, *(inner.git_dir for inner in look.inner.values())))
    found = {folder: reflog_after(folder, activity.reflog_sizes.get(folder)) for folder in folders}
    activity.reflog_sizes = {folder: size for folder, (size, _) in found.items()}
    calls = [call for call in activity.running("") if call.state == RUNNING and not call.paths]
    if len({call.conversation for call in calls}) == 1:
        lines = (line for _, lines in found.values() for line in lines)
        # During a long command that names no commit, as a test run, it is the user who commits.
        call = next((c for c in calls if re.search(_COMMITTING, c.label)), calls[0]._replace(ran_from=0))
        within = (line for line in lines if call.surely_ran_at(line.time * 1000))
        made = _made(within, activity.commits_of(calls[0].conversation))
        activity.commits.update(dict.fromkeys(made, calls[0].conversation))
    return {folder: lines for folder, (_, lines) in found.items()}


def _made(moves: Iterable[ReflogLine], known: Iterable[str]) -> list[str]:
    """Return the `known` commits and those that the moves made. Amending another's leaves it theirs."""
    made = list(known)
    for move in moves:
        if re.match(_CREATES, move.action) and (move.old in made or not move.action.startswith(_AMEND)):
            made.append(move.new)
    return made


def _timed_moves(
    git: Git, last_head: str, head: str, since: int, until_ms: int | None = None
) -> list[ReflogLine] | None:
    """Return HEAD's moves from the second `since` on, oldest first; None if no reflog tells."""
    entries = head_reflog(git, _MOST_MOVES)
    if until_ms is not None:
        entries = list(dropwhile(lambda one: one.time > until_ms // 1000 or one.commit.oid != head, entries))
    # HEAD may have come by its old place again on the way, as a rebase does.
    earlier = [n for n, entry in enumerate(entries) if entry.commit.oid == last_head]
    if not earlier or entries[0].commit.oid != head:
        return None
    start = max((n for n in earlier if entries[n - 1].time >= since), default=earlier[0])
    pairs = pairwise(reversed(entries[: start + 1]))
    return [ReflogLine(new.time, new.action, old.commit.oid, new.commit.oid) for old, new in pairs]


def _by_others(git: Git, moves: list[ReflogLine], own: Iterable[str] = ()) -> list[tuple[str, str]]:
    """Return each unbroken run of pulls, merges and switches, unless all that came was `own` or new."""
    if any(move.action.startswith(("merge", "commit (merge)")) for move in moves) and (
        made := _made(moves, own)
    ):
        first, last = moves[0].old, moves[-1].new
        arrived = log(git, last, f"^{first}", most=len(made) + 1)
        if all(commit.oid in made for commit in arrived) and is_ancestor(git, first, last):
            return []

    def is_own(move: ReflogLine) -> bool:
        goes_back = move.action.startswith("reset") and is_ancestor(git, move.new, move.old)
        return goes_back or bool(re.match(_OWN_COMMIT, move.action))

    runs = (list(run) for own_run, run in groupby(moves, key=is_own) if not own_run)
    return [(run[0].old, run[-1].new) for run in runs]


def squashed_own_work(repo: Repo, look: Look, own: list[str]) -> set[str]:
    """Return the paths that changed just as `own` commits on other branches change them."""
    objects, aside = repo.shared.objects, unreached(repo.git, own, [look.head or "HEAD"])
    versions = {change.path: [change.before] for change in look.changes}
    for links in filter(None, (objects.commit(commit) for commit in own if commit in aside)):
        for path, old, new in differences(repo.git, objects.tree_before(links), links.tree):
            if any(same_side(side, committed_side(old)) for side in versions.get(path, ())):
                versions[path].append(committed_side(new))
    return {c.path for c in look.changes if any(same_side(side, c.after) for side in versions[c.path])}


def arrivals_between(
    objects: Objects, git: Git, old: State, new: State, own: Iterable[str]
) -> Iterator[tuple[str, FileStep]]:
    """Yield (owner, change) as hooks would have seen them, for the files that others' commits changed."""
    if not (old.head and new.head) or old.head == new.head:
        return
    arrived: dict[str, list[FileStep]] = {}
    moves = _timed_moves(git, old.head, new.head, old.time // 1000 + 1, new.time)
    for move in _by_others(git, moves or [], own):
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


def _lead(moves: list[ReflogLine], start: str, end: str) -> bool:
    """Return whether the moves lead from one commit to another, with no gap and by commits only."""
    olds = [move.old for move in moves]
    return [*olds, end] == [start, *(move.new for move in moves)] and all(old.strip("0") for old in olds)


def _first_arrival(repo: Repo, look: Look, since: int) -> list[tuple[str, str]]:
    """Return the move by which others' commits filled a branch that had none at the last look."""
    entries = [entry for entry in head_reflog(repo.git, _MOST_MOVES) if entry.time >= since]
    if not (entries and look.head) or re.match(_OWN_COMMIT, entries[-1].action):
        return []
    first = entries[-1].commit.oid
    later = _by_others(repo.git, _timed_moves(repo.git, first, look.head, since) or [])
    return [(repo.shared.objects.empty_tree, first), *later]


def _moved_heads(repo: Repo, look: Look) -> Iterator[tuple[Git, str, str, str, str]]:
    """Yield the git, its folder, the prefix, and the old and new HEAD wherever that has moved."""
    if look.head and look.head != look.last_head and not look.is_first:
        yield repo.git, repo.git_dir, "", look.last_head or "", look.head
    for path, new in look.inner.items():
        old = look.last_inner.get(path)
        if old and old.head and new.head and new.git_dir and old.head != new.head:
            git = inner_git(repo.git, f"{repo.root}/{path}", new.git_dir)
            if existing(git, [old.head]):
                yield git, new.git_dir, f"{path}/", old.head, new.head


def _being_merged(repo: Repo, look: Look) -> Iterator[str]:
    """Yield the paths that the turn's unfinished merges bring changes to, in any repository."""
    for root, merge in look.merges_of_the_turn():
        if not root:
            yield from merged_paths(repo.git, merge, repo.shared.objects.empty_tree)
        elif (inner := look.inner.get(root)) and inner.git_dir:
            git = inner_git(repo.git, f"{repo.root}/{root}", inner.git_dir)
            yield from (f"{root}/{path}" for path in merged_paths(git, merge, repo.shared.objects.empty_tree))


def split_changes(
    repo: Repo, look: Look, activity: Activity, reflogs: dict[str, list[ReflogLine]]
) -> Iterator[tuple[int, str | None, FileStep]]:
    """Yield (phase, owner, change), with an owner only where the call's own is overruled.

    A file that others' commits changed has up to three phases: back to the old commit, on to the new
    one, and from there to how it is now. What happens to the files of an unfinished merge is part of it:
    reversing a resolution alone would bring back the conflict markers.
    """
    # The reflog counts whole seconds, and a move in the second in which a call began is likely its own.
    since = max(look.last_scan_ns, activity.looked_ns) // 10**9
    own = activity.mergeable(*(call.conversation for call in activity.running("")))
    arrived: dict[str, FileStep] = {}
    owners: dict[str, str] = {}
    for git, folder, prefix, last_head, head in _moved_heads(repo, look):
        moves: list[ReflogLine] | None = reflogs.get(folder)
        if last_head and not (moves and _lead(moves, last_head, head)):
            moves = _timed_moves(git, last_head, head, since)
        runs = _by_others(git, moves or [], own) if last_head else _first_arrival(repo, look, since)
        # What goes as others' change comes back as one: it may hold the user's edits.
        if runs and last_head in activity.commits:
            activity.left += repo.shared.objects.beneath(last_head, list(activity.commits))
        is_known = moves is not None or not last_head
        for old, new in runs if is_known else [(last_head, head)]:
            for inside, before, after in differences(git, old, new):
                path = prefix + inside
                owners[path] = INCOMING if is_known else UNCERTAIN
                first = arrived[path].before if path in arrived else committed_side(before)
                arrived[path] = FileStep(path, first, committed_side(after))
    merging = set(_being_merged(repo, look))
    unfiltered = {f"{inner.path}/{path}" for inner in look.inner.values() for path in inner.unfiltered}
    for change in look.changes:
        if change.path in merging:
            yield 1, INCOMING, change
            continue
        theirs = arrived.get(change.path)
        # Nothing came with a return from a side branch, nor with leaving it and merging it.
        if theirs is None or any(same_side(side, theirs.after) for side in (change.before, theirs.before)):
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
