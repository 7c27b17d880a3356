"""Dropping records: on request, and by count, age and size for the automatic ones."""

from __future__ import annotations

import contextlib
from collections.abc import Collection, Iterator
from typing import NamedTuple

from gitsnap.errors import SnapError
from gitsnap.git.process import failure
from gitsnap.store.catalog import load_readable, read_catalog
from gitsnap.store.clock import Readings, ordered_times, read_clock
from gitsnap.store.names import SHELVES, now_ms
from gitsnap.store.records import Brief, Header, Operation, Snapshot, TestRun
from gitsnap.store.session import OPERATION_KINDS, SNAPSHOT_KINDS, StoredSession, is_own
from gitsnap.store.shelf import Stored
from gitsnap.store.turns import first_backups_among, is_open_turn
from gitsnap.store.workspace import Workspace
from gitsnap.store.write import Write, writing

DEFAULT_KEEP = 100
# A state file that exists while purged data may still lie in the private store.
PURGING = "purging"
_SWEEP_EVERY_MS = 3_600_000
_SESSIONS_PER_SWEEP = 3  # a hook may be waiting
_COUNT_STEP = 100  # thinning reads every record, so it runs once in this many


def _all_records(session: StoredSession) -> list[Stored]:
    return sorted((r for leaf in SHELVES for r in session.records(leaf)), key=lambda r: r.stamp.seq)


def _beyond(records: list[Stored], keep: int) -> set[str]:
    """All but the newest `keep` of each kind."""
    by_kind: dict[str, list[str]] = {}
    for record in records:
        by_kind.setdefault(record.kind, []).append(record.id)
    return {record_id for ids in by_kind.values() for record_id in ids[:-keep]}


def _unneeded(header: Header, records: list[Stored], candidates: set[str]) -> set[str]:
    candidates = candidates - {header.snapshot, header.test, header.operation}
    needed: set[str | None] = set()
    for record in records:
        if record.id in candidates:
            continue
        if record.kind in OPERATION_KINDS:
            needed.update(record.part(Operation)[:2])
        elif record.kind == "test":
            needed.add(record.part(TestRun).snapshot)
    return candidates - needed - _needed_by_open_turn(header, records)


def _needed_by_open_turn(header: Header, records: list[Stored]) -> set[str]:
    """Until it closes, the first backup of an ignored file is all that an undo could go back to."""
    turn = next((r for r in records if r.id == header.operation and is_open_turn(r)), None)
    return {record.id for record in first_backups_among(records, turn).values()} if turn else set()


def _drop(write: Write, records: list[Stored], ids: Collection[str]) -> None:
    session = write.session
    for private, shelves in ((False, session.shelves), (True, session.private_shelves)):
        for leaf, shelf in shelves.items():
            if any(record_id in shelf for record_id in ids):
                write.shelf(leaf, private=private).drop(ids)
    kept = [record for record in records if record.id not in ids]
    commits = {r.part(Snapshot).commit for r in records if r.kind in SNAPSHOT_KINDS and r.id in ids}
    commits -= {record.part(Snapshot).commit for record in kept if record.kind in SNAPSHOT_KINDS}
    if commits:
        log = write.shelf("log")
        log.parents = [parent for parent in log.parents if parent not in commits]
    write.header = summarised(write.header, kept)


def summarised(header: Header, records: list[Stored]) -> Header:
    """The header in line with the records that remain, oldest first."""

    def newest(*kinds: str) -> Stored | None:
        return next((record for record in reversed(records) if record.kind in kinds), None)

    def newest_id(*kinds: str) -> str | None:
        return found.id if (found := newest(*kinds)) else None

    header = header._replace(
        snapshot=newest_id(*SNAPSHOT_KINDS),
        operation=newest_id(*OPERATION_KINDS),
        test=newest_id("test"),
        brief=newest_id("brief"),
    )
    if brief := newest("brief"):
        part = brief.part(Brief)
        header = header._replace(
            brief_number=part.number, brief_time=brief.stamp.time, brief_branch=part.branch
        )
    # Only what could still be dropped counts, or a session would be thinned in vain at every write.
    loose = _unneeded(header, records, {record.id for record in records if record.stamp.automatic})
    stamps = [record.stamp for record in records if record.id in loose]
    times = ordered_times(record.stamp for record in records)
    return header._replace(
        automatic_count=len(stamps),
        automatic_bytes=sum(stamp.weight for stamp in stamps),
        automatic_since=min((times[stamp.id] for stamp in stamps), default=None),
    )


def compact_private(workspace: Workspace) -> None:
    """Repack and prune the private store. Git holds the lock too: it goes on pruning if we are killed."""
    with workspace.lock:
        if workspace.private.exists:
            workspace.private.close()
            git = workspace.private.git.with_config("repack.updateServerInfo=false")
            repack = ("repack", "-a", "-d", "-q", "--window=0", "--no-write-bitmap-index")
            lock = workspace.lock.descriptor
            results = [git.attempt(*step, outlive_with=lock) for step in (repack, ("prune", "--expire=now"))]
            if failed := next((result for result in results if result.code), None):
                workspace.warn(f"the private store was not pruned: {failure('repack', failed.err).message}")
                return  # the next compaction makes up for it
        workspace.clone_state.remove(PURGING)


def rotate(session: StoredSession, keep: int) -> int:
    with writing(session, private_first=False) as write:
        records = _all_records(write.session)
        rotating = [record for record in records if record.stamp.automatic or record.kind == "backup"]
        ids = _unneeded(write.header, records, _beyond(rotating, keep if keep > 0 else DEFAULT_KEEP))
        _drop(write, records, ids)
    if ids:
        compact_private(session.workspace)
    return len(ids)


def drop_records(session: StoredSession, ids: Collection[str]) -> None:
    """On request, whatever needs them: this is how a secret leaves a session."""
    with writing(session, private_first=False) as write:
        require_droppable(write.session, ids)
        session.workspace.clone_state.write(PURGING, "purging")
        records = _all_records(write.session)
        _drop(write, records, ids)
        if briefs := {f"{session.uid}/{r.id}" for r in records if r.kind == "brief" and r.id in ids}:
            from gitsnap.store.notes import Notes

            for commit, lines in Notes(session.workspace.shared.objects).all().items():
                write.notes[commit] = dict.fromkeys(briefs.intersection(lines))
        write.shelf("log")
    compact_private(session.workspace)


def require_droppable(session: StoredSession, ids: Collection[str]) -> None:
    session.require_own()
    if session.header.pre in ids:
        raise SnapError("record-needed", "a session cannot lose its pre", "purge the whole session instead")
    if session.header.post in ids:
        raise SnapError(
            "record-needed", "a session cannot lose its post", "take it again first: git snap post"
        )


class Limits(NamedTuple):
    """The retention settings. They are read together, so that nothing goes while one is mistyped."""

    records: int
    days: float
    size: int

    @classmethod
    def of(cls, workspace: Workspace) -> Limits:
        settings = workspace.settings
        return cls(settings.keep_count, settings.keep_days, settings.keep_bytes or 1 << 62)


@contextlib.contextmanager
def housekeeping(workspace: Workspace, outcome: str = "old records were not thinned") -> Iterator[None]:
    """Turn any failure of the block into a warning, since the work before it has succeeded."""
    try:
        yield
    except Exception as error:  # noqa: BLE001
        cause = f"{error.message}; {error.hint}" if isinstance(error, SnapError) else str(error)
        workspace.warn(f"{outcome}: {cause}")
        # A half-built write must not go out with the next one.
        workspace.shared.close()
        workspace.private.close()


def _thin(session: StoredSession, limits: Limits) -> None:
    cutoff = Readings.load(session.workspace.clone_state).cutoff(limits.days)
    with writing(session, private_first=False) as write:
        records = _all_records(write.session)
        times = ordered_times(record.stamp for record in records)
        automatic = [record for record in records if record.stamp.automatic]
        ids = _beyond(automatic, limits.records) if limits.records else set()
        spent = 0
        for record in reversed(automatic):
            spent += 0 if record.id in ids else record.stamp.weight
            if times[record.id] < cutoff or spent > limits.size:
                ids.add(record.id)
        ids = _unneeded(write.header, records, ids)
        before = write.header
        _drop(write, records, ids)
        if ids or before.automatic_since != write.header.automatic_since or spent > limits.size:
            write.shelf("log")
    if ids:
        compact_private(session.workspace)


def thin_if_due(write: Write) -> None:
    """Thin the session just written if its header shows that a limit may have been passed."""
    with housekeeping(write.workspace):
        limits, count = Limits.of(write.workspace), write.header.automatic_count
        step = max(1, min(_COUNT_STEP, limits.records // 5))
        too_many = 0 < limits.records < count and count % step == 0
        if too_many or write.header.automatic_bytes > limits.size:
            _thin(write.session, limits._replace(size=limits.size * 4 // 5))
            write.session = write.session.reloaded()


def sweep(workspace: Workspace) -> None:
    """Now and then, apply the age limit and the byte budget across sessions, oldest first."""
    with housekeeping(workspace):
        limits = Limits.of(workspace)
        last = workspace.clone_state.read("swept")
        if not (last.isdigit() and abs(now_ms() - int(last)) < _SWEEP_EVERY_MS):
            _sweep(workspace, limits)


def _sweep(workspace: Workspace, limits: Limits) -> None:
    cutoff = read_clock(workspace.clone_state).cutoff(limits.days)
    headers = {n: h for n, h in read_catalog(workspace.shared).headers.items() if is_own(workspace, h)}
    private = {header.uid: header for header in read_catalog(workspace.private, "backups").headers.values()}
    left = limits.size
    due = []
    for name, shared in headers.items():
        header = max(shared, private.get(shared.uid, shared), key=lambda candidate: candidate.seq)
        since = header.automatic_since
        if header.automatic_bytes > left or (since is not None and since < cutoff):
            due.append((name, left))
        left = max(0, left - header.automatic_bytes)
    batch = due[-_SESSIONS_PER_SWEEP:]
    thinned = 0
    for name, budget in reversed(batch):
        with housekeeping(workspace, f"old records of session {name!r} were not thinned"):
            if session := load_readable(workspace, name):
                _thin(session, limits._replace(size=budget))
            thinned += 1
    if thinned < len(batch) or batch == due:  # otherwise the next command goes on
        workspace.clone_state.write("swept", str(now_ms()))
