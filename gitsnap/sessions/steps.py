"""Turning a look's changes into the steps of every open turn, each with its owner."""

import contextlib
import fnmatch
import os
import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from gitsnap.capture.capture import Sighting
from gitsnap.capture.looks import Look, committed_side, same_side
from gitsnap.errors import SnapError
from gitsnap.git.history import head_reflog, off_every_branch
from gitsnap.git.rules import ancestors, ignored_now
from gitsnap.git.trees import TreeView
from gitsnap.policy import is_rebuilt, is_secret_name
from gitsnap.repo.repo import Repo
from gitsnap.sessions.activity import LAPSED, RUNNING, Activity, OpenCall, OpenTurn, owner_of
from gitsnap.sessions.incoming import follow_reflogs, split_changes, squashed_own_work
from gitsnap.sessions.versions import note_versions
from gitsnap.store.names import now_ms
from gitsnap.store.records import FileStep, StepLog, StepPart
from gitsnap.store.session import StoredSession
from gitsnap.store.steps import AGENT, INCOMING, OUTSIDE, UNCERTAIN, append_steps, step_content

# Up to the subcommand, since a commit's message or a file's name may hold the same words.
_GIT = r"""\bgit\b["']?(?:[\s\\]+-[^|;&\n]*?)?[\s\\]+"""
_DISCARDING = rf"{_GIT}(reset|clean|checkout|restore|switch|stash +(drop|clear))\b"
_OVERWRITING = (
    rf"{_GIT}(?:reset(?=[^|;&\n]*--hard)|checkout|restore|switch)\b(?![^|;&\n]* -q?[bBcC]\b)"
    r"(?:(?=[^|;&\n]* (?:-W|--worktree)\b)|(?![^|;&\n]* (?:-S|--staged)\b))([^|;&\n]*)"
)
_EVERY_FILE = r"\.|:|--hard|--force|--discard-changes|-q?fq?"
_STASHING = r"\bgit\b[^|;&\n]*\bstash\b(?! +(list|show|pop|apply)\b)(?!.*\b(drop|clear)\b)"
_SQUASHING = r"\bgit\b[^|;&\n]*\b(merge|pull)\b[^|;&\n]*--squash\b"
MOST_LABEL = 200  # of a step or a turn
_MOST_COMMITS = 20
_CLEANING_IGNORED = r"\bgit\b[^|;&\n]*\bclean\b[^|;&\n]* -\w*[xX]"


class _Group(NamedTuple):
    """What the files of one step have in common."""

    phase: int
    owner: str
    label: str
    lapsed: tuple[str, ...]


@contextlib.contextmanager
def watching(repo: Repo) -> Iterator[Activity]:
    """Yield the work tree's activity under both locks, and save it afterwards."""
    with repo.tree_lock, repo.lock:
        activity = Activity(repo)
        yield activity
        activity.save()


def look(
    session: StoredSession, activity: Activity, at: Sighting | tuple[str, ...], *, new_turn: bool = False
) -> set[str]:
    """Look at what a scan found or at some paths, give every open turn its steps, and return what changed."""
    repo, seen = session.repo, Look(session.repo)
    if isinstance(at, Sighting):
        seen.at_everything(at, forget_clean=new_turn)
        note_versions(session, seen.versions(filter(is_secret_name, at.protected)))
        seen.vanished = tuple(sorted({*seen.vanished, *_cleaned_away(repo, seen, activity)}))
    else:
        seen.at_paths(at)
    repo.private.objects.flush()
    known = set(activity.commits)
    reflogs = follow_reflogs(repo, seen, activity) if isinstance(at, Sighting) else {}
    if activity.turns and (seen.changes or seen.vanished or activity.commits.keys() - known):
        changes = list(split_changes(repo, seen, activity, reflogs))
        for uid, turn in activity.turns.items():
            steps = _steps(repo, seen, changes, activity, turn.conversation)
            made = tuple(commit for commit in activity.commits_of(turn.conversation) if commit not in known)
            if steps or made:
                append_steps(repo, uid, turn.record_id, StepLog(steps, commits=made))
    if isinstance(at, Sighting):
        activity.looked_ns = at.started_ns
    activity.note_changed(change.path for change in seen.changes)
    seen.save(session.uid)  # last, so that a crash repeats a step and never loses one
    return {change.path for change in seen.changes}


def ignored_at_risk(repo: Repo, command: str) -> tuple[str, ...]:
    """Return the ignored paths, if the command may clean them away. No look has time to list them."""
    if repo.tracked_only or not re.search(_CLEANING_IGNORED, command):
        return ()
    paths = ignored_now(repo.git)
    above = {f"{folder}/" for path in paths for folder in ancestors(path.rstrip("/"))}
    return tuple(path for path in paths if path not in above and not is_rebuilt(path))


def _cleaned_away(repo: Repo, seen: Look, activity: Activity) -> Iterator[str]:
    """Yield, once, the calls' paths at risk that have gone. One that looks follow is a change instead."""
    for key, call in activity.calls.items():
        if gone := {path for path in call.at_risk if not os.path.lexists(f"{repo.root}/{path}")}:
            activity.calls[key] = call._replace(at_risk=tuple(p for p in call.at_risk if p not in gone))
            yield from gone - {change.path for change in seen.changes if change.before and change.before.oid}


def settle_turn(
    session: StoredSession, turn_id: str, activity: Activity, sighting: Sighting
) -> OpenTurn | None:
    """Bring a turn's steps up to this moment, and note whether their owners can be believed."""
    look(session, activity, sighting)
    # Their changes are this turn's, and must not count again for one that merges them.
    for commit in session.repo.shared.objects.beneath(sighting.head, list(activity.commits)):
        del activity.commits[commit]
    turn = activity.turns.get(session.uid)
    activity.left = [c for c in activity.left if not turn or activity.commits.get(c) != turn.conversation]
    if turn and turn.record_id == turn_id and turn.conversation in activity.paired:
        append_steps(session.repo, session.uid, turn_id, StepLog(by_owner=True))
    return turn


def _steps(
    repo: Repo,
    seen: Look,
    changes: list[tuple[int, str | None, FileStep]],
    activity: Activity,
    conversation: str,
) -> tuple[StepPart, ...]:
    running = activity.running(conversation)
    squashes = any(re.search(_SQUASHING, call.label) for call in running if changes)
    own_work = squashed_own_work(repo, seen, activity.mergeable(conversation)) if squashes else set()
    groups: dict[_Group, list[FileStep]] = {}
    for phase, overruling, change in changes:
        owner, label = owner_of(change.path, conversation, running)
        others_ran = any(call.conversation != conversation for call in running)
        lapsed = (
            ()
            if owner == AGENT or overruling or others_ran
            else activity.could_write(conversation, change.path, LAPSED)
        )
        if squashes and re.search(_SQUASHING, label):  # neither HEAD nor its reflog shows what that brought
            overruling = overruling if change.path in own_work else INCOMING
        owner = overruling if overruling and owner != OUTSIDE else owner
        if owner == OUTSIDE and any(activity.calls[key].may_linger for key in lapsed):
            owner = UNCERTAIN
        if owner == AGENT:
            own = activity.could_write(conversation, change.path, RUNNING)
            if not any(changed_while_it_ran(repo, change.path, activity.calls[key]) for key in own):
                own += activity.could_write(conversation, change.path, LAPSED)
                owner, lapsed = UNCERTAIN, tuple(key for key in own if not activity.calls[key].ran_from)
        groups.setdefault(_Group(phase, owner, label, lapsed), []).append(change)
    vanished = tuple(path for path in seen.vanished if not is_rebuilt(path))
    last = _Group(2, *owner_of("", conversation, running), ())
    if vanished:
        groups.setdefault(last, [])
    return tuple(
        StepPart(
            now_ms(),
            group.owner,
            group.label[:MOST_LABEL],
            tuple(files),
            discarded=_discarded(repo, seen, group, files),
            vanished=vanished if group == last else (),
            lapsed=group.lapsed,
            unsaved=_unsaved(repo, seen, group, files),
        )
        for group, files in sorted(groups.items())
    )


def changed_while_it_ran(repo: Repo, path: str, call: OpenCall) -> bool:
    """Return whether a file changed during a call. One that is gone or moved goes by its folder's time."""
    with contextlib.suppress(OSError):
        if (time := os.lstat(f"{repo.root}/{path}").st_ctime_ns // 10**6) >= call.started:
            return call.surely_ran_at(time)
    return not path or changed_while_it_ran(repo, os.path.dirname(path), call)


def _commits_since(repo: Repo, since_ns: int) -> list[TreeView]:
    """Return the trees of the commits that were made since then and are on some branch."""
    entries = (entry for entry in head_reflog(repo.git, _MOST_COMMITS) if entry.time >= since_ns // 10**9)
    made = {entry.commit.oid for entry in entries if entry.action.startswith("commit")}
    commits = map(repo.shared.objects.commit, made - off_every_branch(repo.git, made))
    return [TreeView(repo.shared.objects, commit.tree) for commit in commits if commit]


def _may_destroy(group: _Group) -> bool:
    return group.owner in (AGENT, UNCERTAIN) and not re.search(_STASHING, group.label, re.DOTALL)


def _unsaved(repo: Repo, seen: Look, group: _Group, files: list[FileStep]) -> tuple[str, ...]:
    """Return the files whose content a command replaced or removed, and that no look or commit has."""
    paths = [f.path for f in files if f.path in seen.unsaved and not seen.committed(f.path, last=True)]
    if not paths or not _may_destroy(group):
        return ()
    commits = _commits_since(repo, seen.last_scan_ns)
    return tuple(path for path in paths if not any(tree.file(path) for tree in commits))


def _discarded(repo: Repo, seen: Look, group: _Group, files: list[FileStep]) -> tuple[str, ...]:
    """Return the files whose uncommitted state a command threw away, whatever it wrote to them next."""
    if not _may_destroy(group) or not re.search(_DISCARDING, group.label):
        return ()
    commits = _commits_since(repo, seen.last_scan_ns)
    moved = {file.after.oid for file in files if file.after and file.after.exact}
    return tuple(
        file.path
        for file in files
        if file.before
        and file.before.oid not in moved
        and not same_side(file.before, seen.committed(file.path, last=True))
        and not any(same_side(file.before, committed_side(tree.file(file.path))) for tree in commits)
        and _was_reset(repo, seen, group.label, file)
    )


def _was_reset(repo: Repo, seen: Look, command: str, file: FileStep) -> bool:
    """Return whether a file is as it was committed, or lacks uncommitted lines after git overwrote it."""
    committed = seen.committed(file.path, last=True)
    if same_side(file.after, committed):
        return True
    is_overwritten = committed and file.before and file.before.exact and _overwrites(command, file.path)
    if not (is_overwritten or same_side(file.after, seen.committed(file.path, last=False))):
        return False
    sides = (committed, file.before, file.after)
    with contextlib.suppress(SnapError):
        if all(side.oid for side in sides if side):
            texts = (step_content(repo, side.oid) if side and side.oid else b"" for side in sides)
            base, old, new = (Counter(text.splitlines()) for text in texts)
            return bool((old - base) & (old - new) or (base - old) & (new - old))
    return True  # with no copy to compare, a loss matters most


def _overwrites(command: str, path: str) -> bool:
    """Return whether the command has git write over a tracked file, from whichever folder it runs in."""
    words = " ".join(re.findall(_OVERWRITING, command)).split()
    names = (os.path.basename(word.strip("'\"/)").removesuffix("/*")) for word in words)
    return any(re.fullmatch(_EVERY_FILE, name) or fnmatch.filter(path.split("/"), name) for name in names)
