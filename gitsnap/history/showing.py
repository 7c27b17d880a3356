"""One record in full, or its bytes."""

from dataclasses import replace

from gitsnap.compare.report import session_report
from gitsnap.errors import SnapError
from gitsnap.model.changes import TestsFound
from gitsnap.model.snapshot import Record
from gitsnap.repo.caller import Caller
from gitsnap.repo.repo import Repo
from gitsnap.store.kinds import SNAPSHOT_KINDS
from gitsnap.store.lookup import find_record
from gitsnap.store.verify import backup_bytes
from gitsnap.store.views import record_view, snapshot_view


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
