"""Rewinds and undos that were cut short. Repair closes their records and overwrites no file of the user's."""

import contextlib
import os

from gitsnap.capture.scanner import Scanner
from gitsnap.errors import SnapError
from gitsnap.fsck.audit import Audit
from gitsnap.fsck.survey import Survey
from gitsnap.restore.replacing import Replacer, find_leftovers
from gitsnap.sessions.snapshots import add_snapshot, recording
from gitsnap.store.names import short_id, short_spec
from gitsnap.store.records import OperationPart
from gitsnap.store.session import StoredSession
from gitsnap.store.shelf import StoredRecord
from gitsnap.store.unfinished import clear_unfinished


def check_operations(audit: Audit, sessions: list[Survey]) -> None:
    """Check the restores of this work tree only, since closing one takes a snapshot."""
    repo = audit.repo
    for survey in filter(lambda survey: survey.usable and survey.own, sessions):
        restores = {r: r.part(OperationPart) for r in survey.records if r.kind in ("rewind", "undo")}
        undone = {op.undoes for op in restores.values() if op.after and not op.partial}
        unfinished = [record for record, operation in restores.items() if operation.after is None]
        session = StoredSession.load(repo, survey.name) if unfinished else None
        if session is None or not session.here:
            continue
        for record in unfinished:
            with contextlib.suppress(SnapError):  # a damaged private part is reported already
                _check_temporaries(audit, session, record)
            if record.id not in undone:
                spec = short_spec(session.name, record.id)
                message = (
                    f"{record.kind} {short_id(record.id)} was cut short; go back with: git snap undo {spec}"
                )
                if audit.report("interrupted", session.name, message):
                    _close(session, record)


def _check_temporaries(audit: Audit, session: StoredSession, record: StoredRecord) -> None:
    root, files = audit.repo.root, session.annex(record.id).files
    message = "a crash left this temporary file; repair keeps any unsaved bytes in it as a backup"
    repairs = [
        audit.report("temporary-file", audit.shown(os.path.join(root, leftover)), message)
        for leftover in sorted(find_leftovers(root, files))
    ]
    if any(repairs):
        Replacer(session, files).clear_leftovers(put_back=True)


def _close(session: StoredSession, record: StoredRecord) -> None:
    """Close a restore's record. Its private part has both sides of every file, which `undo` needs."""
    with recording(session, Scanner(session.repo)) as (write, state):
        after = add_snapshot(write, state, "checkpoint")
        operation = record.part(OperationPart)
        # An undo that did not finish leaves what it was undoing in force.
        write.add("log", record.stamp, operation._replace(after=after, partial=operation.undoes is not None))
    clear_unfinished(session.repo)
