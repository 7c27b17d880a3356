"""Rewinds and undos that were cut short. Repair closes their records and overwrites no file of the user's."""

from __future__ import annotations

import contextlib
import os
import shlex

from gitsnap.errors import SnapError
from gitsnap.queries.fsck.audit import Audit
from gitsnap.queries.fsck.survey import Survey
from gitsnap.restore.replacing import Replacer, find_leftovers
from gitsnap.sessions.snapshots import add_snapshot, recording
from gitsnap.store.records import Operation
from gitsnap.store.session import StoredSession
from gitsnap.store.shelf import Stored
from gitsnap.store.unfinished import clear_unfinished


def check_operations(audit: Audit, sessions: list[Survey]) -> None:
    """Those of this work tree only: closing one takes a snapshot."""
    workspace = audit.workspace
    for survey in filter(lambda survey: survey.usable and survey.own, sessions):
        restores = {r: r.part(Operation) for r in survey.records if r.kind in ("rewind", "undo")}
        undone = {op.undoes for op in restores.values() if op.after and not op.partial}
        unfinished = [record for record, operation in restores.items() if operation.after is None]
        session = StoredSession.load(workspace, survey.name) if unfinished else None
        if session is None or not session.here:
            continue
        for record in unfinished:
            with contextlib.suppress(SnapError):  # a damaged private part is reported already
                _check_temporaries(audit, session, record)
            if record.id not in undone:
                spec = shlex.quote(f"{session.name}/{record.id}")
                message = f"{record.kind} {record.id} was cut short; go back with: git snap undo {spec}"
                if audit.report("interrupted", session.name, message):
                    _close(session, record)


def _check_temporaries(audit: Audit, session: StoredSession, record: Stored) -> None:
    root, files = audit.workspace.root, session.annex(record.id).files
    message = "a crash left this temporary file; repair keeps any unsaved bytes in it as a backup"
    repairs = [
        audit.report("temporary-file", audit.shown(os.path.join(root, leftover)), message)
        for leftover in sorted(find_leftovers(root, files))
    ]
    if any(repairs):
        Replacer(session, files).clear_leftovers(put_back=True)


def _close(session: StoredSession, record: Stored) -> None:
    """Its private part still holds both sides of every file, which is all that `undo` needs."""
    with recording(session) as (write, state):
        after = add_snapshot(write, state, "checkpoint")
        operation = record.part(Operation)
        # An undo that did not finish leaves what it was undoing in force.
        write.add("log", record.stamp, operation._replace(after=after, partial=operation.undoes is not None))
    clear_unfinished(session.workspace)
