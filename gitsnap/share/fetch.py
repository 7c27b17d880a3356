"""Fetch sessions into a throwaway layer, check them there, and only then adopt them."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, TypeVar

from gitsnap.errors import SnapError
from gitsnap.git.history import existing
from gitsnap.git.objects import Objects
from gitsnap.git.preloading import PreloadingReader
from gitsnap.git.reader import damaged
from gitsnap.git.refs import Move
from gitsnap.git.transport import Progress, Remote, adopt, cause_of, choose_remote, download, remote_refs
from gitsnap.model.sharing import Transfer, Transferred
from gitsnap.repo import state_files
from gitsnap.repo.caller import Caller
from gitsnap.repo.repo import Repo
from gitsnap.share.conversations import fetch_conversations
from gitsnap.share.copies import compare, dropped_briefs, have_parted, loses_records, open_copy, ref_moves
from gitsnap.share.push import require_repository
from gitsnap.store.catalog import load_readable, read_catalog, session_refs
from gitsnap.store.conversations import CONVERSATIONS
from gitsnap.store.names import NOTES_REF, REF_PREFIX, SHELVES, by_session, name_fault, session_ref, with_uid
from gitsnap.store.notes import Lines, Notes, derived_lines, move_with_notes, placed_like
from gitsnap.store.purge import is_purged
from gitsnap.store.session import StoredSession, is_own, newest_header
from gitsnap.store.shelf import HEADER_NAME
from gitsnap.store.verify import verify_shelves
from gitsnap.system.locks import Lock
from gitsnap.system.spelling import folded

_REFUSED = ("diverged", "damaged", "newer-format")
_ATTEMPTS = 3
# So many sessions are read ahead together, and arrive in one hold of the lock that hooks wait for.
_BATCH = 250
_DETAILS = {
    "diverged": "both copies were written to; to take the other, purge this one and fetch --include-purged",
    "purged": "it was purged here; --include-purged takes it again",
    "behind": "the copy here is newer",
}
_Item = TypeVar("_Item")


class _Arrival(NamedTuple):
    """A fetched session as it will be here, with its ref moves and its note `lines`.

    `held` are the commits of the shelves that had its name here when it was judged.
    """

    transfer: Transfer
    session: StoredSession
    moves: list[Move]
    lines: Lines
    held: dict[str, str]


def _failing_items(
    items: list[_Item], attempt: Callable[[list[_Item]], SnapError | None]
) -> Iterator[tuple[_Item, SnapError]]:
    """Yield the items that fail. Trying by halves keeps a broken one from stopping or slowing the rest."""
    if items and (error := attempt(items)):
        if len(items) == 1:
            yield items[0], error
        else:
            yield from _failing_items(items[: len(items) // 2], attempt)
            yield from _failing_items(items[len(items) // 2 :], attempt)


def fetch(
    repo: Repo,
    caller: Caller,
    source: str | None,
    only: Sequence[str],
    *,
    include_purged: bool,
    on_progress: Progress,
) -> Transferred:
    require_repository(repo)
    configured = repo.settings.text("snap.remote")
    remote = choose_remote(repo.git, caller.folder, source, configured, pushing=False)
    repo.prepare_to_record()
    with repo.shared.objects.scratch() as scratch:
        offered, notes = _download(repo, scratch, remote, only, on_progress)
        with Lock(repo.state(state_files.FETCH_LOCK).path):
            transfers = _take_all(repo, scratch, offered, notes, include_purged, on_progress)
    transfers = [
        fetch_conversations(repo, remote, one, offered[one.remote_name].get(CONVERSATIONS), on_progress)
        for one in transfers
    ]
    ok = not any(transfer.status in _REFUSED for transfer in transfers)
    return Transferred(
        remote=remote.label, ok=ok, sessions=tuple(sorted(transfers, key=lambda t: t.remote_name))
    )


def _take_all(
    repo: Repo,
    scratch: Objects,
    offered: dict[str, dict[str, str]],
    notes: str | None,
    include_purged: bool,
    progress: Progress,
) -> list[Transfer]:
    """Take the sessions in. Those that were written to here meanwhile are judged again, under the lock."""
    scratch.reader.close()
    scratch.reader = reader = PreloadingReader(scratch.git)
    placed = _readable_notes(scratch, notes)
    transfers = _Intake(repo, scratch, reader, include_purged, progress).take(offered, placed)
    settled = {transfer.remote_name for transfer in transfers}
    if rest := {name: leaves for name, leaves in offered.items() if name not in settled}:
        with repo.lock:
            transfers += _Intake(repo, scratch, reader, include_purged, None).take(rest, placed)
    if len(transfers) < len(offered):
        raise SnapError("ref-moved", "a snapshot ref was moved by another program", "try again")
    return transfers


def _batches(items: list[_Item], label: str, progress: Progress) -> Iterator[list[_Item]]:
    for start in range(0, len(items), _BATCH):
        yield items[start : start + _BATCH]
        if progress and len(items) > _BATCH:
            done = min(start + _BATCH, len(items))
            ending = ", done.\n" if done == len(items) else "\r"
            progress(f"{label}: {100 * done // len(items):3}% ({done}/{len(items)}){ending}")


def _download(
    repo: Repo, scratch: Objects, remote: Remote, only: Sequence[str], progress: Progress
) -> tuple[dict[str, dict[str, str]], str | None]:
    held = {commit for leaves in session_refs(repo.shared).values() for commit in leaves.values()}

    def attempt(groups: list[list[str]]) -> SnapError | None:
        result = download(scratch, remote, {ref: refs[ref] for group in groups for ref in group}, progress)
        if result.code and "prerequisite" in result.err:
            raise SnapError(
                "remote-failed",
                "the bundle builds on commits that are not here",
                "get the project's history first, with git fetch or in a clone",
            )
        cause = f"cannot fetch from {remote.label}: {cause_of(result)}"
        return SnapError("remote-failed", cause, "try again") if result.code else None

    for _ in range(_ATTEMPTS):
        refs = remote_refs(repo.git, remote, f"{REF_PREFIX}*", NOTES_REF)
        offered = {name: leaves for name, leaves in by_session(refs).items() if not only or name in only}
        for name in set(only) - offered.keys():
            hint = "leave out --session to get those that it has"
            raise SnapError("session-not-found", f"{remote.label} has no session named {name!r}", hint)
        groups = [
            [session_ref(name, leaf) for leaf in SHELVES if leaf in leaves and leaves[leaf] not in held]
            for name, leaves in offered.items()
            if not name_fault(name)  # git would read `a:b` as a refspec, and write the branch `b/log`
        ]
        groups = [group for group in (*groups, [NOTES_REF] if NOTES_REF in refs else []) if group]
        failures = [error for _, error in _failing_items(groups, attempt)]
        if failures and len(failures) == len(groups):
            raise failures[0]
        tips = {refs[ref] for group in groups for ref in group}
        if failures or existing(scratch.git, tips) == tips:  # else someone pushed meanwhile
            break
    return offered, refs.get(NOTES_REF)


class _Intake:
    """The check and adoption of downloaded sessions. Only moving refs takes the store's lock."""

    def __init__(
        self, repo: Repo, scratch: Objects, reader: PreloadingReader, include_purged: bool, progress: Progress
    ) -> None:
        self._reader = reader
        self._progress = progress
        self._repo = repo
        self._scratch = scratch
        self._include_purged = include_purged
        self._refs = session_refs(repo.shared)
        self._taken = {folded(name) for name in self._refs}
        self._names = {header.uid: name for name, header in read_catalog(repo.shared).headers.items()}
        self._seen: set[str] = set()

    def take(self, offered: dict[str, dict[str, str]], remote_notes: Lines) -> list[Transfer]:
        """Return what became of the sessions, leaving out any whose refs here moved meanwhile."""
        transfers, arrivals = [], {}
        for names in _batches(list(offered), "Checking sessions", self._progress):
            self._read_ahead([offered[n][leaf] for n in names for leaf in SHELVES if leaf in offered[n]])
            for name in names:
                try:
                    arrivals[name] = self._judge(name, offered[name])
                except SnapError as error:
                    transfers.append(_refused(name, error))
        moving = [arrival for arrival in arrivals.values() if arrival.moves]
        for arrival, fault in _failing_items(moving, self._adopt):
            del arrivals[arrival.transfer.remote_name]
            transfers.append(_refused(arrival.transfer.remote_name, fault))
        for batch in _batches(list(arrivals.values()), "Storing sessions", self._progress):
            with self._repo.lock:
                transfers += self._commit(list(filter(self._still_holds, batch)), remote_notes)
            if len(batch) == _BATCH:
                self._repo.lock.give_way()
        return transfers

    def _read_ahead(self, shelves: list[str]) -> None:
        """Load the shelves with their records and snapshots. Judging them finds any damage."""
        objects, reader = self._scratch, self._reader
        reader.forget()
        objects.forget_trees()
        reader.preload(shelves)
        commits = list(filter(None, map(objects.commit, shelves)))
        snapshots = {parent for links in commits for parent in links.parents}
        trees = [links.tree for links in commits]
        reader.preload([*trees, *(f"{tree}:{HEADER_NAME}" for tree in trees), *snapshots])
        rest = [links.parents[-1] for links in map(objects.commit, snapshots) if links and links.parents]
        for tree in trees:
            with contextlib.suppress(SnapError):
                entries = objects.listing(tree).items()
                rest += [oid.decode() for name, (_, oid) in entries if name.endswith((b".msgpack", b".md"))]
        reader.preload(rest)

    def _still_holds(self, arrival: _Arrival) -> bool:
        """Return whether the session here is as it was when the arrival was judged."""
        is_guarded_by_its_move = not arrival.held and "log" in arrival.session.shelves
        if is_guarded_by_its_move or not (arrival.moves or arrival.lines):
            return True
        now = load_readable(self._repo, arrival.session.name)
        return arrival.held == {leaf: shelf.commit for leaf, shelf in (now.shelves if now else {}).items()}

    def _judge(self, remote_name: str, leaves: dict[str, str]) -> _Arrival:
        if fault := name_fault(remote_name):
            raise damaged(f"its name is not valid: {fault}")
        copy = open_copy(self._scratch, leaves)
        header = newest_header(copy)
        name = self._names.get(header.uid)
        held = StoredSession.load(self._repo, name) if name else None
        shelves = held.shelves if held else {}
        before = {leaf: shelf.commit for leaf, shelf in shelves.items()}
        status, newer = compare(copy, shelves)
        taken = {leaf: copy[leaf] for leaf in newer}
        # What was recorded here may exist nowhere else, so no fetch takes a record of it away.
        harms_ours = held and held.own and (have_parted(shelves, copy) or loses_records(taken, shelves))
        if header.uid in self._seen or harms_ours:
            status, newer = "diverged", []
        elif held is None and is_purged(self._repo, header.uid) and not self._include_purged:
            status, newer = "purged", []
        moves = []
        if newer:
            verify_shelves(taken)
            shelves = {**shelves, **taken}
            name = name or self._free_name(remote_name, header.uid)
            moves = ref_moves(name, taken, self._refs.get(name, {}))
            self._seen.add(header.uid)
        name = name or remote_name
        transfer = Transfer(session=name, remote_name=remote_name, status=status, detail=_DETAILS.get(status))
        session = StoredSession(self._repo, name, newest_header(shelves) if shelves else header, shelves)
        lines = derived_lines(session) if status in ("new", "updated", "up-to-date") else {}
        return _Arrival(transfer, session, moves, lines, before)

    def _free_name(self, name: str, uid: str) -> str:
        for candidate in (name, with_uid(name, uid), uid):
            if folded(candidate) not in self._taken:
                self._taken.add(folded(candidate))
                return candidate
        raise damaged("every name for it is taken")

    def _adopt(self, arrivals: list[_Arrival]) -> SnapError | None:
        tips = [move.new for arrival in arrivals for move in arrival.moves if move.new]
        try:
            adopt(self._scratch, self._repo.shared.objects, tips)
        except SnapError as error:
            if error.code != "damaged":
                raise
            return error
        return None

    def _commit(self, arrivals: list[_Arrival], remote_notes: Lines) -> list[Transfer]:
        repo = self._repo
        lines: Lines = {}
        for arrival in arrivals:
            session = arrival.session
            if arrival.moves and is_own(repo, session.header):
                # Someone else wrote to it, and a session has one writer.
                repo.disowned.append(session.uid)
                repo.state(state_files.DISOWNED).write("\n".join(repo.disowned), durable=True)
            for commit, on_commit in arrival.lines.items():
                lines.setdefault(commit, {}).update(on_commit)
        objects = repo.shared.objects
        updated = [arrival.session for arrival in arrivals if arrival.transfer.status == "updated"]
        briefs = {
            session.uid: session.shelves["briefs"] for session in updated if "briefs" in session.shelves
        }
        edits = dropped_briefs(_readable_notes(objects, NOTES_REF), briefs) if briefs else {}
        # Only where the other side put our lines is taken from it, never their text.
        for commit, on_commit in placed_like(lines, remote_notes).items():
            edits.setdefault(commit, {}).update(on_commit)
        try:
            move_with_notes(repo, [move for arrival in arrivals for move in arrival.moves], edits)
        except SnapError as error:
            if error.code != "ref-moved":
                raise
            return []
        return [arrival.transfer for arrival in arrivals]


def _readable_notes(objects: Objects, name: str | None) -> Lines:
    try:
        return Notes(objects, name).all()
    except SnapError:
        return {}


def _refused(name: str, error: SnapError) -> Transfer:
    if error.code not in _REFUSED:
        raise error
    return Transfer(session=name, remote_name=name, status=error.code, detail=error.message)
