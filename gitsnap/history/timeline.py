"""Records as a nested timeline: iterations hold turns, which hold checkpoints, commits and test runs."""

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import timedelta
from typing import NamedTuple

from gitsnap.compare.spans import Span
from gitsnap.model.base import moment
from gitsnap.model.report import Iteration
from gitsnap.model.review import TimelineEvent
from gitsnap.store.kinds import OPERATION_KINDS, SNAPSHOT_KINDS
from gitsnap.store.records import History, OperationPart, OwnCommit, SnapshotPart
from gitsnap.store.session import StoredSession
from gitsnap.store.shelf import StoredRecord
from gitsnap.store.views import record_view, test_view


class Row(NamedTuple):
    session: StoredSession
    record: StoredRecord


def events_of(span: Span, rows: Sequence[Row], iterations: Sequence[Iteration]) -> list[TimelineEvent]:
    """Turn `rows`, oldest first, into events that have their `trees` but no `churn` yet."""
    builder = _Builder(span, rows, iterations)
    for row in rows:
        builder.add(row)
    return builder.finish()


class _Builder:
    def __init__(self, span: Span, rows: Sequence[Row], iterations: Sequence[Iteration]) -> None:
        self._span = span
        self._snapshots = {record.id: record for _, record in rows if record.kind in SNAPSHOT_KINDS}
        self._iterations = {row.session: (number, row) for number, row in enumerate(iterations, 1)}
        self._unplaced = {commit.oid: commit for commit in reversed(span.commits)}
        self._latest_tree = {span.session.header.worktree: span.old.tree}
        self._timeline: list[TimelineEvent] = []
        self._begun: dict[str, TimelineEvent] = {}
        self._operations: dict[str, tuple[TimelineEvent, OperationPart]] = {}
        self._turns: Counter[str] = Counter()

    def add(self, row: Row) -> None:
        session, record = row
        view = test_view(*row) if record.kind == "test" else None
        shown = view or record_view(*row)
        event = TimelineEvent(
            kind=shown.kind,
            name=record.id,
            session=session.name,
            time=shown.timestamp,
            message=shown.message,
            run=view,
        )
        events = self._list_for(row)
        if record.kind in SNAPSHOT_KINDS:
            tree, worktree = record.part(SnapshotPart).tree, session.header.worktree
            event.trees = (self._latest_tree.get(worktree, tree), tree)
            self._latest_tree[worktree] = tree
            events.extend(self._commits(record.part(History).commits if self._unplaced else ()))
        elif record.kind in OPERATION_KINDS:
            operation = record.part(OperationPart)
            event.trees = self._trees(operation.before, operation.after)
            event.unfinished = operation.after is None
            if record.kind == "turn":
                self._turns[session.name] += 1
                event.number = self._turns[session.name]
            # An open turn is still going on; an unfinished restore was interrupted, and is over.
            if operation.after or record.kind == "turn":
                self._operations[session.name] = (event, operation)
        events.append(event)

    def finish(self) -> list[TimelineEvent]:
        span = self._span
        self._timeline += self._commits(span.commits)
        if span.new.id is None:
            trees = (self._latest_tree[span.session.header.worktree], span.new.tree)
            time = moment(span.new.time)
            self._timeline.append(
                TimelineEvent(kind="now", name="", session=span.session.name, time=time, trees=trees)
            )
        _mark_breaks(self._timeline, None)
        return self._timeline

    def _trees(self, before: str | None, after: str | None) -> tuple[str, str] | None:
        old, new = self._snapshots.get(before or ""), self._snapshots.get(after or "")
        return (old.part(SnapshotPart).tree, new.part(SnapshotPart).tree) if old and new else None

    def _commits(self, commits: Sequence[OwnCommit]) -> Iterator[TimelineEvent]:
        """Yield the commits that a snapshot is the first to see: their own times are too coarse."""
        for commit in reversed(commits):
            if self._unplaced.pop(commit.oid, None):
                session, time = self._span.session.name, moment(commit.time)
                yield TimelineEvent(
                    kind="commit", name=commit.oid, session=session, time=time, message=commit.subject
                )

    def _list_for(self, row: Row) -> list[TimelineEvent]:
        """Return the list that this record's event belongs in."""
        session, record = row
        if session.name in self._operations:
            event, operation = self._operations[session.name]
            if self._is_part_of(operation, record):
                return event.inside
            del self._operations[session.name]
        if session.name in self._iterations:
            return self._iteration(session).inside
        if record.kind == "checkpoint":  # the loop's timer, which fires in the middle of iterations
            for name, event in reversed(self._begun.items()):
                length = timedelta(milliseconds=self._iterations[name][1].duration_ms)
                if event.time <= moment(record.stamp.time) <= event.time + length:
                    return event.inside
        return self._timeline

    def _is_part_of(self, operation: OperationPart, record: StoredRecord) -> bool:
        if record.kind in (*OPERATION_KINDS, "post"):
            return False
        after = self._snapshots.get(operation.after or "")
        if after is None or record.stamp.seq <= after.stamp.seq:
            return True
        # A turn that changes nothing after its tests ends on the snapshot that was taken for them.
        return record.kind in ("test", "brief") and record.snapshot_id() == after.id

    def _iteration(self, session: StoredSession) -> TimelineEvent:
        if session.name not in self._begun:
            number, row = self._iterations[session.name]
            header = session.header
            self._begun[session.name] = TimelineEvent(
                kind="iteration",
                name=session.name,
                session=session.name,
                time=row.started_at,
                message=row.message,
                number=number,
                duration=row.duration,
                unfinished=row.open,
                trees=self._trees(header.pre, header.final),
                run=row.tests,
                broke_tests=row.broke_tests,
            )
            self._timeline.append(self._begun[session.name])
        return self._begun[session.name]


def _mark_breaks(events: list[TimelineEvent], passing: bool | None) -> bool | None:
    """Mark the events that broke the tests. Only an operation's last run counts: failing midway is normal."""
    for event in events:
        if event.kind == "iteration":  # the report has judged it
            _mark_breaks([inner for inner in event.inside if inner.kind != "test"], passing)
        else:
            event.run = next((inner.run for inner in reversed(event.inside) if inner.run), event.run)
            event.broke_tests = bool(passing and event.run and not event.run.success)
        passing = event.run.success if event.run else passing
    return passing
