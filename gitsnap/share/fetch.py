"""Fetch sessions into a throwaway layer, check them there, and only then adopt them."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, TypeVar

from gitsnap.errors import SnapError
from gitsnap.git.history import existing
from gitsnap.git.objects import Objects
from gitsnap.git.reader import damaged
from gitsnap.git.refs import Move
from gitsnap.git.transport import Progress, Remote, adopt, cause_of, choose_remote, download, remote_refs
from gitsnap.model.sharing import Transfer, Transferred
from gitsnap.repo import state_files
from gitsnap.repo.caller import Caller
from gitsnap.repo.repo import Repo
from gitsnap.share.copies import compare, dropped_briefs, have_parted, loses_records, open_copy, ref_moves
from gitsnap.share.push import require_repository
from gitsnap.store.catalog import read_catalog, session_refs
from gitsnap.store.names import NOTES_REF, REF_PREFIX, SHELVES, by_session, name_fault, session_ref, with_uid
from gitsnap.store.notes import Lines, Notes, derived_lines, move_with_notes, placed_like
from gitsnap.store.purge import is_purged
from gitsnap.store.session import StoredSession, is_own, newest_header
from gitsnap.store.verify import verify_shelves

_REFUSED = ("diverged", "damaged", "newer-format")
_ATTEMPTS = 3
_DETAILS = {
    "diverged": "both copies were written to; to take the other, purge this one and fetch --include-purged",
    "purged": "it was purged here; --include-purged takes it again",
    "behind": "the copy here is newer",
}
_Item = TypeVar("_Item")


class _Arrival(NamedTuple):
    """A fetched session as it will be here, with its ref moves and its note `lines`."""

    transfer: Transfer
    session: StoredSession
    moves: list[Move]
    lines: Lines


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
        with repo.lock:
            transfers = _Intake(repo, scratch, include_purged).take(offered, notes)
    ok = not any(transfer.status in _REFUSED for transfer in transfers)
    return Transferred(
        remote=remote.label, ok=ok, sessions=tuple(sorted(transfers, key=lambda t: t.remote_name))
    )


def _download(
    repo: Repo, scratch: Objects, remote: Remote, only: Sequence[str], progress: Progress
) -> tuple[dict[str, dict[str, str]], str | None]:
    held = {commit for leaves in session_refs(repo.shared).values() for commit in leaves.values()}

    def attempt(groups: list[list[str]]) -> SnapError | None:
        result = download(scratch, remote, [ref for group in groups for ref in group], progress)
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
    """The check and adoption of downloaded sessions. It runs under the store's lock."""

    def __init__(self, repo: Repo, scratch: Objects, include_purged: bool) -> None:
        self._repo = repo
        self._scratch = scratch
        self._include_purged = include_purged
        self._refs = session_refs(repo.shared)
        self._taken = {name.casefold() for name in self._refs}
        self._names = {header.uid: name for name, header in read_catalog(repo.shared).headers.items()}
        self._seen: set[str] = set()

    def take(self, offered: dict[str, dict[str, str]], notes: str | None) -> list[Transfer]:
        transfers, arrivals = [], []
        for name, leaves in offered.items():
            try:
                arrivals.append(self._judge(name, leaves))
            except SnapError as error:
                transfers.append(_refused(name, error))
        moving = [arrival for arrival in arrivals if arrival.moves]
        for arrival, fault in _failing_items(moving, self._adopt):
            arrivals.remove(arrival)
            transfers.append(_refused(arrival.transfer.remote_name, fault))
        self._commit(arrivals, notes)
        return [*transfers, *(arrival.transfer for arrival in arrivals)]

    def _judge(self, remote_name: str, leaves: dict[str, str]) -> _Arrival:
        if fault := name_fault(remote_name):
            raise damaged(f"its name is not valid: {fault}")
        copy = open_copy(self._scratch, leaves)
        header = newest_header(copy)
        name = self._names.get(header.uid)
        held = StoredSession.load(self._repo, name) if name else None
        shelves = held.shelves if held else {}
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
        return _Arrival(transfer, session, moves, lines)

    def _free_name(self, name: str, uid: str) -> str:
        for candidate in (name, with_uid(name, uid), uid):
            if candidate.casefold() not in self._taken:
                self._taken.add(candidate.casefold())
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

    def _commit(self, arrivals: list[_Arrival], remote_notes: str | None) -> None:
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
        for commit, on_commit in placed_like(lines, _readable_notes(self._scratch, remote_notes)).items():
            edits.setdefault(commit, {}).update(on_commit)
        move_with_notes(repo, [move for arrival in arrivals for move in arrival.moves], edits)


def _readable_notes(objects: Objects, name: str | None) -> Lines:
    try:
        return Notes(objects, name).all()
    except SnapError:
        return {}


def _refused(name: str, error: SnapError) -> Transfer:
    if error.code not in _REFUSED:
        raise error
    return Transfer(session=name, remote_name=name, status=error.code, detail=error.message)
