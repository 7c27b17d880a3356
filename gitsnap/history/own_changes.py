"""What a turn or iteration changed by itself, apart from what merely turned up or changed while it ran."""

import contextlib
from collections.abc import Iterator

from gitsnap.capture.ignoring import outer_rules_file
from gitsnap.compare.patches import uncaptured_files
from gitsnap.compare.spans import Span
from gitsnap.compare.steps import step_trees
from gitsnap.compare.timeline import Chapter, turns_within
from gitsnap.git.branches import merge_base
from gitsnap.git.history import existing
from gitsnap.git.history import log as commit_log
from gitsnap.git.objects import Entry
from gitsnap.git.rules import ignored_in_tree
from gitsnap.git.trees import Difference, TreeView, differences, file_stats
from gitsnap.history.replaying import Replay, ReplayConflictError
from gitsnap.policy import is_safe_path
from gitsnap.restore.restoration import first_and_count
from gitsnap.sessions.states import SkippedPaths, State, stored_state
from gitsnap.store.records import SnapshotPart
from gitsnap.store.selectors import Selected
from gitsnap.store.steps import INCOMING, OUTSIDE, UNCERTAIN, step_log

DIRTY = "uncommitted before pre"
BETWEEN = "changed in no turn"
OTHERS = "not changed by the agent"
HIDDEN = "ignored or skipped when the turn began"
COPIED = "a copy of an ignored or secret-like file"
PRIVATE = (DIRTY, HIDDEN, COPIED)


def own_changes(
    replay: Replay, chapter: Chapter, changes: list[Difference], began: int, warnings: list[str]
) -> list[Difference]:
    """Return the part of `changes` that is the chapter's own, and note the rest as omitted in `replay`.

    `began` is when the whole session did, in milliseconds.
    """
    session = chapter.selected.session
    old = stored_state(session, chapter.before.id)._replace(tree=chapter.trees[0])
    new = old._replace(tree=chapter.trees[1], detail=old.detail._replace(skipped=chapter.skipped))
    uncaptured = uncaptured_files(Span(replay.objects, session, old, new, (), whole=False))
    changes = [change for change in changes if change.path not in uncaptured]
    added = {change.path: change.new for change in changes if change.new and not change.old}
    not_new = dict.fromkeys(_hidden_before(replay, chapter, old, added), HIDDEN)
    not_new.update(_moved_or_copied(replay, chapter, added, changes))
    for change in (change for change in changes if change.path in not_new):
        replay.omit([change], not_new[change.path])
    return _without_others(replay, chapter, [c for c in changes if c.path not in not_new], began, warnings)


def _hidden_before(replay: Replay, chapter: Chapter, old: State, added: dict[str, Entry]) -> set[str]:
    """Return the new files that may have been there all along: `git add` or a new rule brought them out."""
    rules = outer_rules_file(chapter.selected.session.repo, old.detail.rules)
    view, paths = TreeView(replay.objects, old.tree), set(filter(is_safe_path, added))
    hidden = ignored_in_tree(replay.objects, view, paths, rules) if paths else set()
    return hidden.union(filter(SkippedPaths(old.detail.skipped).covering, added))


def _moved_or_copied(
    replay: Replay, chapter: Chapter, added: dict[str, Entry], changes: list[Difference]
) -> Iterator[tuple[str, str]]:
    """Yield the new files that hold content which is left out under another name, each with the reason."""
    held = [one for others in replay.omitted.values() for one in others if one.reason in PRIVATE]
    by_content = {one.change.new.oid: one.reason for one in held if one.change.new}
    found = {path: by_content[entry.oid] for path, entry in added.items() if entry.oid in by_content}
    gone = {change.path for change in changes if not change.new}
    if added and (by_name := {one.change.path: one.reason for one in held if one.change.path in gone}):
        stats = file_stats(replay.objects.git, *chapter.trees)
        found.update({s.path: by_name[s.old_path] for s in stats if s.old_path and s.old_path in by_name})
    sizes = replay.objects.sizes({added[path].oid for path in found.keys() & added.keys()})
    return ((path, found[path]) for path in found.keys() & added.keys() if sizes.get(added[path].oid))


def _without_others(
    replay: Replay, chapter: Chapter, changes: list[Difference], began: int, warnings: list[str]
) -> list[Difference]:
    own = chapter.selected
    turns = [own] if own.turn else turns_within(own.session)
    logs = [
        (turn, log) for turn in turns if turn.turn and (log := step_log(turn.session, turn.turn.id)).by_owner
    ]
    if not logs:
        return _without_pulled(replay, chapter, changes, began, warnings)
    steps = [step for _, log in logs for step in log.steps]
    others = {file.path for step in steps if step.owner in (INCOMING, OUTSIDE) for file in step.files}
    agents = {file.path for step in steps if step.owner not in (INCOMING, OUTSIDE) for file in step.files}
    replay.omit((change for change in changes if change.path in others - agents), OTHERS)
    kept = {change.path: change for change in changes if change.path not in others - agents}
    mixed = others & agents & kept.keys()
    for path in sorted(mixed):
        whole = kept[path]
        with contextlib.suppress(ReplayConflictError):
            entry = replay.merged(whole.new, *_reversals_of_others(replay, [t for t, _ in logs], path))
            replay.omit([Difference(path, entry, whole.new)] if entry != whole.new else [], OTHERS)
            kept[path] = whole._replace(new=entry)
            mixed.remove(path)
    if mixed and not chapter.undone:
        warnings.append(f"{chapter.ref} also holds others' changes to {first_and_count(sorted(mixed))}")
    unsure = kept.keys() & {file.path for step in steps if step.owner == UNCERTAIN for file in step.files}
    if unsure and not chapter.undone:
        files = first_and_count(sorted(unsure))
        warnings.append(f"{chapter.ref} holds changes that may not be the agent's, in {files}")
    return list(kept.values())


def _without_pulled(
    replay: Replay, chapter: Chapter, changes: list[Difference], began: int, warnings: list[str]
) -> list[Difference]:
    """Leave out what came with commits older than the session, where no hooks saw the pull or the switch."""
    objects, git = replay.objects, chapter.selected.session.repo.git
    before = chapter.follows or chapter.before
    old, new = (end.part(SnapshotPart).head for end in (before, chapter.after or before))
    if not (old and new) or old == new or len(existing(git, [old, new])) < 2:
        return changes
    own = {commit.oid for commit in chapter.commits}
    rebased = {(commit.author_time, commit.email) for commit in commit_log(git, old, f"^{new}")}
    arrived = [
        (commit.author_time, links)
        for commit in commit_log(git, new, f"^{old}")
        if commit.oid not in own
        and (commit.author_time, commit.email) not in rebased
        and (links := objects.commit(commit.oid))
    ]
    # A newer one may be the session's own work: from a side branch, another work tree, or squashed on a host.
    start = began // 1000
    older = [links for time, links in arrived if time < start]
    newer = [links.oid[:7] for time, links in arrived if time >= start and len(links.parents) < 2]
    passed = {parent for links in older for parent in links.parents}
    kept, mixed = {change.path: change for change in changes}, set()
    for tip in (links for links in older if links.oid not in passed):
        fork = objects.tree_of(merge_base(git, old, tip.oid))
        for theirs in (change for change in differences(git, fork, tip.tree) if change.path in kept):
            whole = kept[theirs.path]
            try:
                entry = replay.merged(whole.old, theirs)
            except ReplayConflictError:
                mixed.add(whole.path)
            else:
                replay.omit([whole._replace(new=entry)] if entry != whole.old else [], OTHERS)
                kept[whole.path] = whole._replace(old=entry)
    if mixed and not chapter.undone:
        warnings.append(f"{chapter.ref} also holds others' changes to {first_and_count(sorted(mixed))}")
    if newer and not chapter.undone:
        warnings.append(f"{chapter.ref} also holds commits that it did not make: {first_and_count(newer)}")
    return [change for change in kept.values() if change.old != change.new]


def _reversals_of_others(replay: Replay, turns: list[Selected], path: str) -> Iterator[Difference]:
    """Yield others' changes to one file in reverse, newest first."""
    for turn in reversed(turns):
        assert turn.turn
        steps = step_log(turn.session, turn.turn.id).steps
        steps = tuple(
            s._replace(files=own) for s in steps if (own := tuple(f for f in s.files if f.path == path))
        )
        pairs = step_trees(replay.objects, turn, steps)
        for step, trees in reversed(list(zip(steps, pairs, strict=True))):
            if step.owner in (INCOMING, OUTSIDE):
                before, after = (TreeView(replay.objects, tree).file(path) for tree in trees)
                if before == after:  # its content was not kept
                    raise ReplayConflictError(path)
                yield Difference(path, after, before)
