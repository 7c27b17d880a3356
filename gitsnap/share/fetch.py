"""Fetching sessions: into a throwaway layer, checked there, and only then adopted."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from gitsnap.errors import SnapError
from gitsnap.git.history import existing
from gitsnap.git.objects import Objects
from gitsnap.git.reader import damaged
from gitsnap.git.refs import Move, move_refs
from gitsnap.git.transport import Progress, Remote, adopt, cause_of, choose_remote, download, remote_refs
from gitsnap.model.sharing import Transfer, Transferred
from gitsnap.share.copies import compare, open_copy
from gitsnap.share.push import require_repository
from gitsnap.store.catalog import read_catalog, session_refs
from gitsnap.store.names import NOTES_REF, REF_PREFIX, SHELVES, by_session, name_fault, session_ref, with_uid
from gitsnap.store.notes import Lines, Notes, derived_lines, notes_move, placed_like
from gitsnap.store.purge import is_purged
from gitsnap.store.session import StoredSession, is_own, newest_header
from gitsnap.store.verify import pointers, verify_shelves
from gitsnap.store.workspace import Workspace

_REFUSED = ("diverged", "damaged", "newer-format")
_ATTEMPTS = 3


class _Arrival(NamedTuple):
    """`session` is the offered copy under its name here."""

    transfer: Transfer
    session: StoredSession
    moves: list[Move]


def fetch(
    workspace: Workspace,
    source: str | None,
    only: Sequence[str],
    *,
    include_purged: bool,
    on_progress: Progress,
) -> Transferred:
    require_repository(workspace)
    configured = workspace.settings.text("snap.remote")
    remote = choose_remote(workspace.git, workspace.place.folder, source, configured, pushing=False)
    workspace.prepare_to_record()
    with workspace.shared.objects.scratch() as scratch:
        offered, notes = _download(workspace, scratch, remote, only, on_progress)
        with workspace.lock:
            transfers = _Intake(workspace, scratch, include_purged).take(offered, notes)
    ok = not any(transfer.status in _REFUSED for transfer in transfers)
    return Transferred(
        remote=remote.label, ok=ok, sessions=tuple(sorted(transfers, key=lambda t: t.remote_name))
    )


def _download(
    workspace: Workspace, scratch: Objects, remote: Remote, only: Sequence[str], progress: Progress
) -> tuple[dict[str, dict[str, str]], str | None]:
    held = {commit for leaves in session_refs(workspace.shared).values() for commit in leaves.values()}
    for _ in range(_ATTEMPTS):
        refs = remote_refs(workspace.git, remote, f"{REF_PREFIX}*", NOTES_REF)
        offered = {name: leaves for name, leaves in by_session(refs).items() if not only or name in only}
        for name in set(only) - offered.keys():
            raise SnapError(
                "session-not-found", f"{remote.label} has no session named {name!r}", "fetch them all"
            )
        groups = [
            [session_ref(name, leaf) for leaf in SHELVES if leaf in leaves and leaves[leaf] not in held]
            for name, leaves in offered.items()
        ]
        groups = [group for group in (*groups, [NOTES_REF] if NOTES_REF in refs else []) if group]
        wanted = [ref for group in groups for ref in group]
        result = download(scratch, remote, wanted, progress)
        if result.code:
            if "prerequisite" in result.err:
                raise SnapError(
                    "remote-failed", "the bundle builds on commits that are not here", "run git fetch first"
                )
            # One broken session must not stop the others.
            if len(groups) == 1 or all([download(scratch, remote, group, None).code for group in groups]):  # noqa: C419
                raise SnapError(
                    "remote-failed", f"cannot fetch from {remote.label}: {cause_of(result)}", "try again"
                )
        tips = {refs[ref] for ref in wanted}
        if result.code or existing(scratch.git, tips) == tips:  # else someone pushed meanwhile
            break
    return offered, refs.get(NOTES_REF)


class _Intake:
    """Runs under the store's lock."""

    def __init__(self, workspace: Workspace, scratch: Objects, include_purged: bool) -> None:
        self._workspace = workspace
        self._scratch = scratch
        self._include_purged = include_purged
        self._refs = session_refs(workspace.shared)
        self._taken = {name.casefold() for name in self._refs}
        self._names = {header.uid: name for name, header in read_catalog(workspace.shared).headers.items()}
        self._seen: set[str] = set()

    def take(self, offered: dict[str, dict[str, str]], notes: str | None) -> list[Transfer]:
        transfers, arrivals = [], []
        for name, leaves in offered.items():
            try:
                arrivals.append(self._judge(name, leaves))
            except SnapError as error:
                transfers.append(_refused(name, error))
        if not self._adopted([arrival for arrival in arrivals if arrival.moves]):
            for arrival in list(arrivals):
                try:
                    self._adopt([arrival] if arrival.moves else [])
                except SnapError as error:
                    arrivals.remove(arrival)
                    transfers.append(_refused(arrival.transfer.remote_name, error))
        self._commit(
            [arrival for arrival in arrivals if arrival.transfer.status in ("new", "updated", "up-to-date")],
            notes,
        )
        return [*transfers, *(arrival.transfer for arrival in arrivals)]

    def _judge(self, remote_name: str, leaves: dict[str, str]) -> _Arrival:
        if fault := name_fault(remote_name):
            raise damaged(f"its name is not valid: {fault}")
        copy = open_copy(self._scratch, leaves)
        header = newest_header(copy)
        name = self._names.get(header.uid)
        held = StoredSession.load(self._workspace, name) if name else None
        status, newer = compare(copy, held.shelves if held else {})
        if header.uid in self._seen:
            status, newer = "diverged", []
        elif held is None and is_purged(self._workspace, header.uid) and not self._include_purged:
            status, newer = "purged", []
        moves = []
        if newer:
            verify_shelves({leaf: copy[leaf] for leaf in newer})
            name = name or self._free_name(remote_name, header.uid)
            tips = {leaf: copy[leaf].commit for leaf in newer} | pointers(
                copy["log"] if "log" in newer else None
            )
            moves = [
                Move(session_ref(name, leaf), self._refs.get(name, {}).get(leaf), tip)
                for leaf, tip in tips.items()
            ]
            self._seen.add(header.uid)
        name = name or remote_name
        detail = (
            "both copies were written to; purge this one to take the other" if status == "diverged" else None
        )
        transfer = Transfer(session=name, remote_name=remote_name, status=status, detail=detail)
        return _Arrival(transfer, StoredSession(self._workspace, name, header, copy), moves)

    def _free_name(self, name: str, uid: str) -> str:
        for candidate in (name, with_uid(name, uid), uid):
            if candidate.casefold() not in self._taken:
                self._taken.add(candidate.casefold())
                return candidate
        raise damaged("every name for it is taken")

    def _adopt(self, arrivals: list[_Arrival]) -> None:
        if tips := [move.new for arrival in arrivals for move in arrival.moves if move.new]:
            adopt(self._scratch, self._workspace.shared.objects, tips)

    def _adopted(self, arrivals: list[_Arrival]) -> bool:
        try:
            self._adopt(arrivals)
        except SnapError as error:
            if error.code != "damaged":
                raise
            return False
        return True

    def _commit(self, arrivals: list[_Arrival], remote_notes: str | None) -> None:
        workspace = self._workspace
        lines: Lines = {}
        for arrival in arrivals:
            session = arrival.session
            if arrival.moves and is_own(workspace, session.header):
                # Someone else wrote to it, and a session has one writer.
                workspace.disowned.append(session.uid)
                workspace.clone_state.write("disowned", "\n".join(workspace.disowned), durable=True)
            if arrival.moves or remote_notes:
                for commit, on_commit in derived_lines(session).items():
                    lines.setdefault(commit, {}).update(on_commit)
        try:
            placements = Notes(self._scratch, remote_notes).all()
        except SnapError:
            placements = {}
        objects = workspace.shared.objects
        moves = [move for arrival in arrivals for move in arrival.moves]
        moves.append(notes_move(objects, placed_like(lines, placements)))
        objects.flush()
        move_refs(workspace.git, workspace.shared.path, moves, lock=workspace.lock.descriptor)


def _refused(name: str, error: SnapError) -> Transfer:
    if error.code not in _REFUSED:
        raise error
    return Transfer(session=name, remote_name=name, status=error.code, detail=error.message)
