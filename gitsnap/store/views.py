"""Stored records as the results that callers see."""

import shlex
from collections.abc import Callable
from typing import Any

from gitsnap.model.base import Record, moment
from gitsnap.model.records import Backup, BriefRecord, Operation, Step, TestRun
from gitsnap.model.snapshot import Artifacts, FileDigest, GitState, Skipped, Snapshot, SnapshotRecord
from gitsnap.model.testing import TestSummary
from gitsnap.store import records as stored
from gitsnap.store.kinds import OPERATION_KINDS, SNAPSHOT_KINDS
from gitsnap.store.loop_state import parse_state
from gitsnap.store.session import StoredSession
from gitsnap.store.shelf import StoredRecord
from gitsnap.store.steps import step_log

UNKNOWN = "unknown"


def branch_text(branch: str | None, head: str | None) -> str:
    return branch or ("HEAD" if head else UNKNOWN)


def commit_text(oid: str, subject: str) -> str:
    return f"{oid[:7]} {subject}"


def skipped_view(skip: stored.Skip) -> Skipped:
    return Skipped(path=skip.path, reason=skip.reason, size=skip.size, mtime=moment(skip.mtime))


def _common(session: StoredSession, record: StoredRecord, message: str) -> dict[str, Any]:
    return {
        "id": record.id,
        "kind": session.kind_of(record),
        "timestamp": moment(record.stamp.time),
        "session": session.name,
        "message": message,
    }


def _digests(files: tuple[stored.Digest, ...]) -> tuple[FileDigest, ...]:
    return tuple(
        FileDigest(path=f.path, hash=f.sha256 or None, size=f.size, mtime=moment(f.mtime)) for f in files
    )


def _loop_state(session: StoredSession, record: StoredRecord, detail: stored.Detail) -> Any:
    text = detail.loop_state or session.annex(record.id).loop_state
    try:
        return parse_state(text) if text else None
    except ValueError:  # only a fetched record can be like this
        return None


def snapshot_view(session: StoredSession, record_id: str | None, *, created: bool = True) -> Snapshot:
    record = session.snapshot(record_id)
    snapshot, detail = record.part(stored.SnapshotPart), record.part(stored.Detail)
    inner = (
        session.inner_part(record, with_tree=False) if any(skip.digest for skip in detail.skipped) else None
    )
    detail = inner.joined(detail) if inner else detail
    return Snapshot(
        **_common(session, record, snapshot.message),
        object=snapshot.commit,
        created=created,
        skipped=tuple(map(skipped_view, detail.skipped)),
        git=GitState(
            branch=branch_text(snapshot.branch, snapshot.head),
            commit=snapshot.head or UNKNOWN,
            staged=detail.staged,
            unstaged=detail.unstaged,
            untracked=detail.untracked if session.repo.in_repository else (),
        ),
        key_files=_digests(detail.key_files),
        aiwg=Artifacts(files=_digests(detail.artifacts), ralph_state=_loop_state(session, record, detail)),
        warnings=detail.warnings + record.part(stored.Findings).result_warnings,
    )


def backup_view(session: StoredSession, record: StoredRecord) -> Backup:
    backup = record.part(stored.BackupPart)
    return Backup(
        **_common(session, record, backup.path),
        original_path=backup.path,
        taken_at=moment(record.stamp.time),
        size_bytes=backup.size,
        sha256=backup.sha256,
        existed=backup.sha256 is not None,
        private=record.shelf is not session.shelves.get("backups"),
    )


def test_view(
    session: StoredSession, record: StoredRecord, shared: stored.TestRunPart | None = None
) -> TestRun:
    """Return a run with its command as typed, or else only what its `shared` form holds."""
    run = shared or record.part(stored.TestRunPart)
    command = run.command if shared else session.annex(record.id).command or run.command
    shown = " ".join(command) if run.source == "hook" else shlex.join(command)
    return TestRun(
        **_common(session, record, shown or ", ".join(run.files[:3]) + ", ..." * (len(run.files) > 3)),
        source=run.source,
        success=run.success,
        command=command,
        files=run.files,
        exit_code=run.exit_code,
        duration_ms=run.duration_ms,
        summary=TestSummary(**run.counts._asdict()) if run.counts else None,
        failing=run.counts.failing if run.counts else (),
        coverage=run.coverage,
        snapshot=run.snapshot,
        tree=run.tree,
    )


def operation_view(session: StoredSession, record: StoredRecord) -> Operation:
    operation, annex = record.part(stored.OperationPart), session.annex(record.id)
    return Operation(
        **_common(session, record, annex.label or operation.message),
        before=operation.before,
        after=operation.after,
        paths=tuple(sorted({*operation.paths, *(file.path for file in annex.files)})),
        undoes=operation.undoes,
        number=operation.number or None,
    )


def step_views(session: StoredSession, turn: StoredRecord) -> tuple[Step, ...]:
    """Return a turn's steps, or those outside any turn that follow a snapshot."""
    prefix = f"@{turn.part(stored.OperationPart).number}." if turn.kind == "turn" else f"{turn.id}."
    return tuple(
        Step(
            id=f"{prefix}{number}",
            kind="step",
            timestamp=moment(step.time),
            session=session.name,
            message=step.label,
            owner=step.owner,
            paths=(*(file.path for file in step.files), *step.vanished),
        )
        for number, step in enumerate(step_log(session, turn.id).steps, 1)
    )


def brief_view(session: StoredSession, record: StoredRecord) -> BriefRecord:
    brief = record.part(stored.BriefPart)
    return BriefRecord(
        **_common(session, record, brief.goal),
        number=brief.number,
        branch=branch_text(brief.branch, brief.head),
        commit=brief.head or UNKNOWN,
        confirmed=brief.confirmed,
    )


def record_view(session: StoredSession, record: StoredRecord) -> Record:
    if record.kind in SNAPSHOT_KINDS:
        snapshot = record.part(stored.SnapshotPart)
        return SnapshotRecord(**_common(session, record, snapshot.message), object=snapshot.commit)
    views: dict[str, Callable[[StoredSession, StoredRecord], Record]]
    views = {"backup": backup_view, "test": test_view, "brief": brief_view}
    views.update(dict.fromkeys(OPERATION_KINDS, operation_view))
    view = views.get(record.kind)
    return view(session, record) if view else Record(**_common(session, record, ""))
