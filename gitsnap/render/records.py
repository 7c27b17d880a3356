"""Timelines and single records as text."""

from collections.abc import Sequence

from gitsnap.model.base import Record, duration_text
from gitsnap.model.records import Backup, BriefRecord, Operation, Step, TestRun
from gitsnap.model.snapshot import Snapshot
from gitsnap.render.outcome import outcome, painted_outcome
from gitsnap.render.snapshot import snapshot_facts
from gitsnap.render.text import clip, count, paint, position, safe, short_id, size, some, table
from gitsnap.render.times import formatted, when


def _message(record: Record) -> str:
    return short_id(record.message) if record.kind in ("rewind", "undo") else record.message


def record_summary(record: Record) -> str:
    message = clip(_message(record), 60)
    if isinstance(record, Backup):
        state = size(record.size_bytes) if record.existed else "did not exist"
        return f"{clip(record.original_path, 60, keep_end=True)} ({state}{', private' * record.private})"
    if isinstance(record, TestRun):
        return f"{painted_outcome(record)}: {message}"
    if isinstance(record, Operation):
        state = count(len(record.paths), "file") if record.after else "not finished"
        return f"{f'@{record.number} ' if record.number else ''}{message} ({state})".lstrip()
    if isinstance(record, BriefRecord):
        return f"#{record.number} {message}{'' if record.confirmed else ' (unconfirmed)'}"
    return message


def timeline_text(records: Sequence[Record]) -> str:
    rows = [
        [paint(short_id(r.id), "yellow"), safe(r.kind), paint(when(r.timestamp), "dim"), record_summary(r)]
        for r in records
    ]
    return "\n".join(table(rows))


def backups_text(backups: Sequence[Backup]) -> str:
    return "\n".join(
        f"Backup {paint(short_id(backup.id), 'yellow')} of {record_summary(backup)}" for backup in backups
    )


def recorded_run_text(run: TestRun) -> str:
    record = paint(short_id(run.id), "yellow")
    return f"Recorded test run {record} in session {safe(run.session)}: {painted_outcome(run)}"


def _facts(record: Record) -> list[tuple[str, str]]:
    if isinstance(record, Snapshot):
        return snapshot_facts(record)
    if isinstance(record, Backup):
        stored = "in the private store, never pushed" if record.private else "in the repository"
        content = (
            f"{size(record.size_bytes)}, SHA-256 {safe(record.sha256)}" if record.sha256 else "did not exist"
        )
        return [("Content", content), ("Kept", stored)]
    if isinstance(record, TestRun):
        took = [("Took", duration_text(record.duration_ms))] if record.duration_ms is not None else []
        failing = [("Failing", safe(name)) for name in record.failing]
        return [("Result", outcome(record)), *took, ("Snapshot", short_id(record.snapshot)), *failing]
    if isinstance(record, Operation):
        undoes = [("Undoes", short_id(record.undoes))] if record.undoes else []
        steps = [
            (short_id(step.id), f"{safe(step.owner)}: {clip(step.message, 50) or some(step.paths)}")
            for step in record.steps
        ]
        paths = [("File", safe(path)) for path in record.paths]
        return [
            ("Before", short_id(record.before)),
            ("After", short_id(record.after or "not finished")),
            *undoes,
            *paths,
            *steps,
        ]
    if isinstance(record, Step):
        return [("Owner", safe(record.owner)), *(("File", safe(path)) for path in record.paths)]
    if isinstance(record, BriefRecord):
        where = position(record.branch, record.commit)
        return [("Git", where), ("Read it", f"git snap brief {record.number}")]
    return []


def record_text(record: Record) -> str:
    time = f"{when(record.timestamp, 'iso')} ({formatted(record.timestamp, 'relative')})"
    message = [("Message", safe(_message(record)))] if record.message else []
    facts = [("Session", safe(record.session)), ("Time", time), *message, *_facts(record)]
    return "\n".join([paint(f"{safe(record.kind)} {short_id(record.id)}", "yellow"), *table(facts)])
