"""Work out what a push would send, against the other side as it is now."""

import contextlib
import shlex
from collections.abc import Collection, Sequence
from typing import NamedTuple

from gitsnap.errors import SnapError
from gitsnap.git.history import existing
from gitsnap.git.objects import Objects
from gitsnap.git.process import Git
from gitsnap.git.refs import Move, list_refs
from gitsnap.git.transport import Progress, Remote, cause_of, download, remote_refs
from gitsnap.model.sharing import Transfer
from gitsnap.share.cleaning import clean_copy, no_longer_withheld
from gitsnap.share.copies import compare, dropped_briefs, have_parted, open_copy, ref_moves
from gitsnap.share.gate import shown
from gitsnap.share.inner import inner_omissions, inner_work
from gitsnap.store.names import NOTES_REF, REF_PREFIX, SHELVES, by_session, session_ref, with_uid
from gitsnap.store.notes import Edits, Lines, Notes, derived_lines, placed_like, removal_of
from gitsnap.store.purge import PurgedSession
from gitsnap.store.session import StoredSession, newest_header
from gitsnap.store.shelf import Shelf
from gitsnap.system.spelling import folded

_ATTEMPTS = 20
_MOST_NAMED = 8
_NAMESAKE = "the session of that name there is not the one purged here; to delete it, fetch it first"
_DETAILS = {"absent": "it has no brief", "behind": "the copy there is newer"}


class PushSet:
    """What a push sends. `known` are commits and trees that are there; `grafts` is for `pushing.push`."""

    def __init__(self) -> None:
        self.transfers: list[Transfer] = []
        self.moves: list[Move] = []
        self.shelves: list[tuple[StoredSession, str]] = []
        self.known: set[str] = set()
        self.grafts: dict[str, tuple[str, ...]] = {}
        self.notes: dict[str, dict[str, str | None]] = {}

    def note(self, edits: Edits) -> None:
        for commit, lines in edits.items():
            self.notes.setdefault(commit, {}).update(lines)

    def steps(self, *, deleting: bool) -> list[list[Move]]:
        """Return the moves in an order in which a push may stop anywhere, and the next one completes it.

        A log claims the session's name, and the rest follows from the shelves. So it comes first, and goes
        last.
        """
        order = [("log",), ("briefs", "backups"), None, (NOTES_REF,)]
        steps: dict[tuple[str, ...] | None, list[Move]] = {leaves: [] for leaves in order}
        for move in self.moves:
            leaf = move.ref if move.ref == NOTES_REF else move.ref.rpartition("/")[2]
            steps[next((leaves for leaves in order if leaves and leaf in leaves), None)].append(move)
        return list(steps.values())[:: -1 if deleting else 1]


class Destination(NamedTuple):
    """The other side's refs. `commits` are the tips that we can read, some only in the throwaway layer."""

    sessions: dict[str, dict[str, str]]
    notes: str | None
    commits: set[str]


def names_for(session: StoredSession | PurgedSession) -> list[str]:
    """Return what the other side may call it. A name that is taken there gains the start of the uid."""
    plain = session.name.removesuffix(f"-{session.uid[:6]}")
    return list(dict.fromkeys((session.name, plain, with_uid(plain, session.uid))))


def _branch_names(git: Git) -> set[str]:
    """Return what the other side would call the branches that we have or follow."""
    refs = list_refs(git, "refs/heads", "refs/remotes")
    return {ref if ref.startswith("refs/heads/") else "refs/heads/" + ref.split("/", 3)[-1] for ref in refs}


def survey(
    scratch: Objects, remote: Remote, names: Collection[str], progress: Progress, *, with_branches: bool
) -> Destination:
    """Read the other side's refs. `with_branches` downloads its branches, lest their history count as new."""
    git = scratch.git
    ours = _branch_names(git)
    shelves = {session_ref(name, leaf) for name in names for leaf in SHELVES}
    for _ in range(_ATTEMPTS):
        refs = remote_refs(git, remote, "HEAD", "refs/heads/*", "refs/tags/*", f"{REF_PREFIX}*", NOTES_REF)
        theirs = by_session(refs)
        needed = refs.keys() & {NOTES_REF, *shelves}
        branches = (refs.keys() & ours or refs.keys() & {"HEAD"}) if with_branches else set()
        here = existing(git, refs.values())
        missing = {ref: refs[ref] for ref in needed | branches if refs[ref] not in here}
        result = download(scratch, remote, missing, progress)
        here = existing(git, refs.values()) if missing else here
        if result.code and "couldn't find remote ref" not in result.err and "not our ref" not in result.err:
            break
        if all(refs[ref] in here for ref in missing):  # else someone pushed meanwhile
            return Destination(theirs, refs.get(NOTES_REF), here)
    raise SnapError(
        "remote-failed",
        f"cannot read {remote.label}: {cause_of(result) or 'its refs keep moving'}",
        "try again",
    )


def _place(
    scratch: Objects, session: StoredSession | PurgedSession, theirs: Destination, taken: Collection[str] = ()
) -> tuple[str | None, dict[str, Shelf]]:
    """Return its name on the other side, and the copy that is there. `taken` are folded names."""
    names = names_for(session)
    for name in names:
        with contextlib.suppress(SnapError):  # absent, or unreadable and so never overwritten
            if newest_header(copy := open_copy(scratch, theirs.sessions.get(name, {}))).uid == session.uid:
                return name, copy
    return next((name for name in names if folded(name) not in taken), None), {}


def _grafted_parents(new: Shelf, old: Shelf) -> tuple[str, ...]:
    """Return a shelf's parents for the push. Git makes deltas against ten at most, so few old ones stay."""
    there = set(old.parents)
    return (old.commit, *old.parents[-1:], *(parent for parent in new.parents if parent not in there))


def _listed(paths: set[str]) -> str:
    more = f" and {len(paths) - _MOST_NAMED:,} more" if len(paths) > _MOST_NAMED else ""
    return ", ".join(map(shown, sorted(paths)[:_MOST_NAMED])) + more


def _omissions(
    session: StoredSession, withheld: set[str], withheld_earlier: set[str], inner: list[str]
) -> str | None:
    """Return the text that says what the copy on the other side will lack, if anything."""
    parts = [f"without what is private or skipped: {_listed(withheld)}"] if withheld else []
    if withheld_earlier:
        name = shlex.quote(session.name)
        parts.append(
            f"the copy there lacks what an earlier push withheld: {_listed(withheld_earlier)}; "
            f"to replace it, run with the same remote: git snap push --delete {name} && git snap push {name}"
        )
    return "; ".join((*parts, *inner)) or None


def pack_sessions(
    scratch: Objects,
    sessions: Sequence[StoredSession],
    leaves: Sequence[str],
    theirs: Destination,
    *,
    recursing: bool,
) -> PushSet:
    push_set = PushSet()
    push_set.known.update(theirs.commits)
    lines: Lines = {}
    briefs_there = {}
    taken = {folded(name) for name in theirs.sessions}
    for session in sessions:
        name, copy = _place(scratch, session, theirs, taken)
        offered = {leaf: shelf for leaf, shelf in session.shelves.items() if leaf in leaves}
        status, newer = compare(offered, copy) if name else ("diverged", [])
        if session.own and have_parted(session.shelves, copy):
            status, newer = "diverged", []
        name, status = name or session.name, status if offered else "absent"
        withheld: dict[str, set[str]] = {}
        work = inner_work(session) if "log" in newer else None
        if newer:
            cleaned, withheld = clean_copy(scratch, session, newer, copy, inner=work if recursing else None)
            offered.update(cleaned)
        sent = StoredSession(session.repo, session.name, session.header, offered)
        earlier = (
            no_longer_withheld(scratch, session, offered, copy)
            if status in ("updated", "up-to-date")
            else set()
        )
        inner = inner_omissions(session, work, recursing=recursing) if work else []
        detail = _DETAILS.get(status) or _omissions(
            session, {p for leaf in newer for p in withheld[leaf]}, earlier, inner
        )
        shelves = {leaf: offered[leaf] for leaf in newer}
        if status in ("updated", "up-to-date"):
            shelves = {**copy, **shelves}  # a push that was cut short may have left `pre` and `post` behind
        if moves := ref_moves(name, shelves, theirs.sessions.get(name, {})):
            push_set.moves += moves
            taken.add(folded(name))
            status = "updated" if status == "up-to-date" else status
        push_set.transfers.append(
            Transfer(session=session.name, remote_name=name, status=status, detail=detail)
        )
        for leaf in newer:
            push_set.shelves.append((sent, leaf))
            if leaf in copy:
                push_set.known.add(copy[leaf].tree)
                push_set.grafts[offered[leaf].commit] = _grafted_parents(offered[leaf], copy[leaf])
        if "briefs" in shelves and "briefs" in copy:
            briefs_there[session.uid] = shelves["briefs"]
        if status in ("new", "updated", "up-to-date"):
            as_named_there = StoredSession(session.repo, name, session.header, offered)
            for commit, on_commit in derived_lines(as_named_there).items():
                lines.setdefault(commit, {}).update(on_commit)
    push_set.note(placed_like(lines, Notes(scratch).all()))
    if briefs_there:
        push_set.note(dropped_briefs(Notes(scratch, theirs.notes).all(), briefs_there))
    return push_set


def _uid_there(scratch: Objects, name: str, theirs: Destination) -> str | None:
    with contextlib.suppress(SnapError):
        return newest_header(open_copy(scratch, theirs.sessions.get(name, {}))).uid
    return None


def pack_deletions(
    scratch: Objects,
    names: Sequence[str],
    known: Sequence[StoredSession | PurgedSession],
    theirs: Destination,
) -> PushSet:
    """Return what deletes the sessions there. A `known` one goes by its uid, which spares a namesake."""
    push_set, uids = PushSet(), {session.uid for session in known}
    targets: dict[str, str] = {}
    for session in known:
        target, copy = _place(scratch, session, theirs)
        if target and copy:
            targets[target] = session.name
    here = {session.name for session in known if isinstance(session, StoredSession)}
    for name in names:
        if name in targets.values():
            continue
        is_taken = name in theirs.sessions and name not in here and name not in targets
        uid = _uid_there(scratch, name, theirs) if is_taken else None
        is_namesake = uid and any(session.name == name for session in known)
        if is_taken and not is_namesake:
            targets[name] = name
            uids.update([uid] if uid else [])
        else:
            detail = _NAMESAKE if is_namesake else None
            push_set.transfers.append(
                Transfer(session=name, remote_name=name, status="absent", detail=detail)
            )
    for target, name in targets.items():
        push_set.moves += [
            Move(session_ref(target, leaf), tip, None) for leaf, tip in theirs.sessions[target].items()
        ]
        push_set.transfers.append(Transfer(session=name, remote_name=target, status="deleted"))
    push_set.note(removal_of(scratch, uids, theirs.notes))
    return push_set
