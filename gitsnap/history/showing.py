"""A session's records: all in a list, one in full, or its bytes."""

import contextlib
from dataclasses import replace

from gitsnap.compare.report import file_changes, session_report
from gitsnap.compare.spans import selected_span
from gitsnap.compare.timeline import iteration_chapter
from gitsnap.errors import SnapError
from gitsnap.git.objects import GITLINK
from gitsnap.git.trees import TreeView
from gitsnap.history.listing import existing_session
from gitsnap.model.base import Record, moment
from gitsnap.model.changes import TestsFound
from gitsnap.model.records import Operation, Step
from gitsnap.repo.caller import Caller
from gitsnap.repo.repo import Repo
from gitsnap.sessions.backups import locate
from gitsnap.store.kinds import LISTED_KINDS, SNAPSHOT_KINDS
from gitsnap.store.names import SHELVES
from gitsnap.store.records import BackupPart
from gitsnap.store.selectors import Selected, resolve, resolve_end
from gitsnap.store.session import StoredSession
from gitsnap.store.shelf import StoredRecord
from gitsnap.store.steps import sides_after, step_content, step_log
from gitsnap.store.verify import backup_bytes
from gitsnap.store.views import operation_view, record_view, snapshot_view, step_views


def timeline(repo: Repo, caller: Caller, kind: str | None, path: str | None) -> list[Record]:
    """List a session's records, newest first; with a `path`, only the backups of that file."""
    if kind is not None and kind not in LISTED_KINDS:
        raise SnapError(
            "bad-usage", f"{kind!r} is not a kind of record", f"use one of: {', '.join(LISTED_KINDS)}"
        )
    session = existing_session(repo, caller)
    if session is None:
        return []
    leaves = ["backups"] if path is not None or kind == "backup" else SHELVES
    records = [r for leaf in leaves for r in session.records(leaf) if kind in (None, session.kind_of(r))]
    if path is not None:
        file = locate(repo, caller.absolute(path))
        backups = ((record, record.part(BackupPart)) for record in records if record.kind == "backup")
        records = [record for record, b in backups if b.path == (path if b.place == "label" else file.path)]
    return [record_view(session, record) for record in sorted(records, key=lambda record: -record.stamp.seq)]


def show_record(repo: Repo, caller: Caller, spec: str) -> Record:
    """Return a record in full. An iteration is shown as a turn is."""
    session, record, step, instant = selected = resolve(repo, caller, spec)
    if record is None and not instant:
        return _iteration_view(selected)
    record = record or session.snapshot(session.header.snapshot)
    if step:
        return _step_view(session, record, step)
    if record.kind == "turn":
        return replace(operation_view(session, record), steps=step_views(session, record))
    if record.kind not in SNAPSHOT_KINDS:
        return record_view(session, record)
    snapshot = snapshot_view(session, record.id)
    if record.id != session.header.post:
        return snapshot
    report = session_report(session, with_patches=True)
    files = report.test_evidence.run.files if report.test_evidence else ()
    tests = TestsFound(found=report.has_tests, file=files[0] if files else None, summary=report.test_summary)
    return replace(snapshot, file_diffs=report.files, commits=report.commits, tests=tests)


def _step_view(session: StoredSession, turn: StoredRecord, number: int) -> Step:
    """Return a step. That of an iteration is numbered as its run's log has it."""
    step = step_views(session, turn)[number - 1]
    if session.header.iteration and turn.kind == "turn":
        ids = [one.id for each in session.records("log", "turn") for one in step_views(session, each)]
        return replace(step, id=f"@{session.header.iteration}.{ids.index(step.id) + 1}")
    return step


def _iteration_view(selected: Selected) -> Operation:
    session, chapter = selected.session, iteration_chapter(selected.session)
    pre, number = session.snapshot(session.header.pre), session.header.iteration
    steps = (step for turn in session.records("log", "turn") for step in step_views(session, turn))
    with selected_span(selected, selected) as span:
        paths = sorted({path for file in file_changes(span) for path in (file.path, file.old_path) if path})
    return Operation(
        id=session.name,
        kind="iteration",
        timestamp=moment(pre.stamp.time),
        session=session.name,
        message=chapter.label if chapter else session.header.message,
        before=pre.id,
        after=selected.ends[1],
        paths=tuple(paths),
        undoes=None,
        number=number or None,
        steps=tuple(replace(step, id=f"@{number}.{place}") for place, step in enumerate(steps, 1)),
    )


def split_path(repo: Repo, caller: Caller, spec: str) -> tuple[str, str | None]:
    """Split `SELECTOR:PATH`. A time or a checkpoint's message may hold colons of its own."""
    start = spec.find("}") + 1 if "@{" in spec.partition(":")[0] else 0
    colons = [place for place in range(start, len(spec)) if spec[place] == ":"]
    if not colons:
        return spec, None
    for end in (*colons, len(spec)):
        with contextlib.suppress(SnapError):
            resolve_end(repo, caller, spec[:end], start=False)
            return spec[:end], spec[end + 1 :] if end < len(spec) else None
    return spec[: colons[0]], spec[colons[0] + 1 :]


def read_record(repo: Repo, caller: Caller, spec: str) -> bytes:
    """Return a backup's or a brief's bytes, or those of one file as in `@3:PATH`."""
    selector, path = split_path(repo, caller, spec)
    if path is not None:
        return _file_after(repo, caller, selector, path)
    record = resolve(repo, caller, spec).turn
    if record and record.kind == "backup":
        return backup_bytes(record)
    if record and record.kind == "brief":
        return record.content("md")
    hint = f"read a file in it with: git snap show {spec}:PATH"
    raise SnapError("no-content", f"{spec} has no bytes of its own", hint)


def _file_after(repo: Repo, caller: Caller, spec: str, typed: str) -> bytes:
    """Return a file as it was after a step, a turn or an iteration, or at a snapshot."""
    path = caller.tree_path(repo, typed) if typed.startswith(("./", "../")) else typed  # as in git
    missing = SnapError("bad-path", f"{spec} holds no file {path}", "name it from the top of the work tree")
    selected = resolve_end(repo, caller, spec, start=False)
    if selected.turn and (selected.step or selected.is_change):
        steps = step_log(selected.session, selected.turn.id).steps
        sides = sides_after(steps, selected.step or len(steps))
        if path in sides:  # this has ignored files too, and their own bytes where git would convert them
            if (side := sides[path]) is None or side.oid is None:
                raise missing
            return step_content(repo, side.oid)
    with selected_span(selected, selected) as span:
        entry = TreeView(span.objects, span.new.tree).file(path)
        if entry is None or entry.mode == GITLINK:
            raise missing
        return span.objects.blob(entry.oid)
