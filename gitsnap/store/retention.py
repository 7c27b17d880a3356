"""Dropping records: on request, and by count, age and size for the automatic ones."""

from __future__ import annotations

import contextlib
from collections.abc import Collection, Iterator
from typing import NamedTuple

from gitsnap.errors import SnapError
from gitsnap.git.compacting import drop_unreachable, takes_long
from gitsnap.repo import state_files
from gitsnap.repo.cleanup import forget_log_rows
from gitsnap.repo.repo import Repo
from gitsnap.store.catalog import load_readable, read_catalog
from gitsnap.store.clock import Readings, ordered_times, read_clock
from gitsnap.store.conversations import drop_conversations_with, thin_conversations
from gitsnap.store.edits import drop_edits, thin_edits
from gitsnap.store.kinds import OPERATION_KINDS, SNAPSHOT_KINDS
from gitsnap.store.names import SHELVES, now_ms
from gitsnap.store.notes import Notes
from gitsnap.store.records import BriefPart, Header, SnapshotPart
from gitsnap.store.session import StoredSession, is_own
from gitsnap.store.shelf import StoredRecord
from gitsnap.store.steps import drop_step_contents, keep_pending_contents
from gitsnap.store.telling_runs import telling_runs
from gitsnap.store.turns import first_backups_among, is_open_turn
from gitsnap.store.write import Write, writing

DEFAULT_KEEP = 100
_SWEEP_EVERY_MS = 3_600_000
_SESSIONS_PER_SWEEP = 3  # a hook may be waiting
_EDITS_FOR_A_RECORD = 4  # a watcher's steps are many, and small
_COUNT_STEP = 100  # thinning reads every record, so it runs once in this many


def _all_records(session: StoredSession) -> list[StoredRecord]:
    return sorted((r for leaf in SHELVES for r in session.records(leaf)), key=lambda r: r.stamp.seq)


def _beyond(records: list[StoredRecord], keep: int) -> set[str]:
    """Return the ids of all but the newest `keep` records of each kind."""
    by_kind: dict[str, list[str]] = {}
    for record in records:
        by_kind.setdefault(record.kind, []).append(record.id)
    return {record_id for ids in by_kind.values() for record_id in ids[:-keep]}


def _unneeded(header: Header, records: list[StoredRecord], candidates: set[str]) -> set[str]:
    candidates = candidates - {header.snapshot, header.test, header.operation} - telling_runs(records)
    needed = {snapshot for r in records if r.id not in candidates for snapshot in r.references()}
    return candidates - needed - _needed_by_open_turn(header, records)


def _needed_by_open_turn(header: Header, records: list[StoredRecord]) -> set[str]:
    """Return the first backup of each ignored file, which is all that an open turn can be undone to."""
    turn = next((r for r in records if r.id == header.operation and is_open_turn(r)), None)
    return {record.id for record in first_backups_among(records, turn).values()} if turn else set()


def _drop(write: Write, records: list[StoredRecord], ids: Collection[str]) -> None:
    session = write.session
    for private, shelves in ((False, session.shelves), (True, session.private_shelves)):
        for leaf, shelf in shelves.items():
            if any(record_id in shelf for record_id in ids):
                write.shelf(leaf, private=private).drop(ids)
    # What a watcher saw during a turn or a run is kept under the snapshots around it.
    around = {name for r in records if r.id in ids for name in r.references()}
    write.afterwards.append(lambda: drop_edits(session, around))
    if ids:
        write.afterwards.append(lambda: forget_log_rows(session.repo))
    kept = [record for record in records if record.id not in ids]
    commits = {r.part(SnapshotPart).commit for r in records if r.kind in SNAPSHOT_KINDS and r.id in ids}
    commits -= {record.part(SnapshotPart).commit for record in kept if record.kind in SNAPSHOT_KINDS}
    if commits:
        log = write.shelf("log")
        log.parents = [parent for parent in log.parents if parent not in commits]
    write.header = summarised(write.header, kept)


def summarised(header: Header, records: list[StoredRecord]) -> Header:
    """Return the header in line with the records that are left, which are given oldest first."""

    def newest(*kinds: str) -> StoredRecord | None:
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
        part = brief.part(BriefPart)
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


def compact_private(repo: Repo) -> None:
    """Repack and prune the private store. If that fails, the next compaction makes up for it."""
    with housekeeping(repo, "the private store was not pruned"):
        purging = repo.state(state_files.PURGING)
        is_purge = purging.exists()  # one that begins later is not finished by this
        if repo.private.exists:
            drop_unreachable(repo.private.objects, repo.lock, lambda: keep_pending_contents(repo))
        if repo.inner.exists:
            from gitsnap.store.inner import prune_inner  # loads shutil

            prune_inner(repo)
        if is_purge:
            purging.remove()


def _prune_thinned(repo: Repo) -> None:
    """Compact the private store, or note that this is due if it would keep an agent waiting."""
    if repo.in_hook and any(s.exists and takes_long(s.objects) for s in (repo.private, repo.inner)):
        repo.state(state_files.PRUNING_DUE).write("due")
    else:
        compact_private(repo)


def rotate(session: StoredSession, keep: int) -> int:
    with writing(session, private_first=False) as write:
        records = _all_records(write.session)
        rotating = [record for record in records if record.stamp.automatic or record.kind == "backup"]
        ids = _unneeded(write.header, records, _beyond(rotating, keep if keep > 0 else DEFAULT_KEEP))
        _drop(write, records, ids)
    if ids:
        compact_private(session.repo)
    return len(ids)


def drop_records(session: StoredSession, ids: Collection[str]) -> None:
    """Drop records on request, whatever needs them: this is how a secret leaves a session."""
    with writing(session, private_first=False) as write:
        require_droppable(write.session, ids)
        session.repo.state(state_files.PURGING).write("purging")
        records = _all_records(write.session)
        drop_conversations_with(write.session, ids)
        _drop(write, records, ids)
        if briefs := {f"{session.uid}/{r.id}" for r in records if r.kind == "brief" and r.id in ids}:
            for commit, lines in Notes(session.repo.shared.objects).all().items():
                write.notes[commit] = dict.fromkeys(briefs.intersection(lines))
        write.shelf("log")
    compact_private(session.repo)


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
    def of(cls, repo: Repo) -> Limits:
        settings = repo.settings
        return cls(settings.keep_count, settings.keep_days, settings.keep_bytes or 1 << 62)


@contextlib.contextmanager
def housekeeping(repo: Repo, outcome: str = "old records were not thinned") -> Iterator[None]:
    """Turn any failure of the block into a warning, since the work before it has succeeded."""
    try:
        yield
    except Exception as error:  # noqa: BLE001
        cause = f"{error.message}; {error.hint}" if isinstance(error, SnapError) else str(error)
        repo.warn(f"{outcome}: {cause}")
        # A half-built write must not go out with the next one.
        repo.shared.close()
        repo.private.close()


def _thin_steps(write: Write, records: list[StoredRecord], budget: int) -> int:
    """Drop the contents of the oldest steps until the records fit, and return the bytes freed."""
    total = left = sum(record.stamp.weight for record in records)
    for record in records:
        if left > budget and record.id != write.header.operation:
            left -= record.stamp.weight
            drop_step_contents(write, record)
            left += record.stamp.weight
    return total - left


def _thin(session: StoredSession, limits: Limits) -> None:
    cutoff = Readings.load(session.repo).cutoff(limits.days)
    with writing(session, private_first=False) as write:
        records = _all_records(write.session)
        times = ordered_times(record.stamp for record in records)
        automatic = [record for record in records if record.stamp.automatic]
        ids = _beyond(automatic, limits.records) if limits.records else set()
        spent, lightened = 0, _thin_steps(write, [r for r in automatic if r.id not in ids], limits.size)
        for record in reversed(automatic):
            spent += 0 if record.id in ids else record.stamp.weight
            if times[record.id] < cutoff or spent > limits.size:
                ids.add(record.id)
        ids = _unneeded(write.header, records, ids)
        before = write.header
        _drop(write, records, ids)
        if ids or before.automatic_since != write.header.automatic_since or spent > limits.size:
            write.shelf("log")
    if ids or lightened:
        _prune_thinned(session.repo)


def thin_if_due(write: Write) -> None:
    """Thin the session just written if its header shows that a limit may have been passed."""
    with housekeeping(write.repo):
        limits, count = Limits.of(write.repo), write.header.automatic_count
        step = max(1, min(_COUNT_STEP, limits.records // 5))
        too_many = 0 < limits.records < count and count % step == 0
        if too_many or write.header.automatic_bytes > limits.size:
            _thin(write.session, limits._replace(size=limits.size * 4 // 5))
            write.session = write.session.reloaded()


def sweep(repo: Repo) -> None:
    """Now and then, apply the age limit and the byte budget across sessions, oldest first."""
    with housekeeping(repo):
        limits = Limits.of(repo)
        last = repo.state(state_files.LAST_SWEEP).read()
        if not (last.isdigit() and abs(now_ms() - int(last)) < _SWEEP_EVERY_MS):
            _sweep(repo, limits)


def thin_edits_now(repo: Repo) -> None:
    """Thin the steps that watchers recorded. They may take a quarter of the bytes."""
    with housekeeping(repo):
        limits = Limits.of(repo)
        most, cutoff = (
            _EDITS_FOR_A_RECORD * limits.records or 1 << 62,
            Readings.load(repo).cutoff(limits.days),
        )
        with repo.lock:
            thinned = thin_edits(repo, cutoff=cutoff, most=most, most_bytes=limits.size // 4)
        if thinned:
            _prune_thinned(repo)


def _sweep(repo: Repo, limits: Limits) -> None:
    cutoff = read_clock(repo).cutoff(limits.days)
    thin_edits_now(repo)
    headers = {n: h for n, h in read_catalog(repo.shared).headers.items() if is_own(repo, h)}
    private = {header.uid: header for header in read_catalog(repo.private, "backups").headers.values()}
    left = limits.size
    due = []
    for name, shared in headers.items():
        header = max(shared, private.get(shared.uid, shared), key=lambda candidate: candidate.seq)
        since = header.automatic_since
        if header.automatic_bytes > left or (since is not None and since < cutoff):
            due.append((name, left))
        left = max(0, left - header.automatic_bytes)
    if thin_conversations(repo, left, cutoff):  # they get what the records leave
        _prune_thinned(repo)
    batch = due[-_SESSIONS_PER_SWEEP:]
    thinned = 0
    for name, budget in reversed(batch):
        with housekeeping(repo, f"old records of session {name!r} were not thinned"):
            if session := load_readable(repo, name):
                _thin(session, limits._replace(size=budget))
            thinned += 1
    if thinned < len(batch) or batch == due:  # otherwise the next command goes on
        repo.state(state_files.LAST_SWEEP).write(str(now_ms()))
