"""A session's records: all in a list, one in full, or its bytes."""

from dataclasses import replace

from gitsnap.compare.report import session_report
from gitsnap.errors import SnapError
from gitsnap.history.listing import existing_session
from gitsnap.model.changes import TestsFound
from gitsnap.model.snapshot import Record
from gitsnap.repo.caller import Caller
from gitsnap.repo.repo import Repo
from gitsnap.sessions.backups import locate
from gitsnap.store.kinds import LISTED_KINDS, SNAPSHOT_KINDS
from gitsnap.store.lookup import find_record
from gitsnap.store.names import SHELVES
from gitsnap.store.records import BackupPart
from gitsnap.store.verify import backup_bytes
from gitsnap.store.views import record_view, snapshot_view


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
    session, record = find_record(repo, caller, spec)
    if record.kind not in SNAPSHOT_KINDS:
        return record_view(session, record)
    snapshot = snapshot_view(session, record.id)
    if record.id != session.header.post:
        return snapshot
    report = session_report(session, with_patches=True)
    files = report.test_evidence.run.files if report.test_evidence else ()
    tests = TestsFound(found=report.has_tests, file=files[0] if files else None, summary=report.test_summary)
    return replace(snapshot, file_diffs=report.files, commits=report.commits, tests=tests)


def read_record(repo: Repo, caller: Caller, spec: str) -> bytes:
    _, record = find_record(repo, caller, spec)
    if record.kind == "backup":
        return backup_bytes(record)
    if record.kind == "brief":
        return record.content("md")
    raise SnapError(
        "no-content",
        f"a {record.kind} has no bytes of its own",
        "read a file in it with: git show COMMIT:PATH",
    )
