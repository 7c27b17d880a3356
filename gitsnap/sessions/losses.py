"""What a turn threw away: uncommitted work, and ignored files and folders."""

import shlex
from collections.abc import Iterator
from typing import NamedTuple

from gitsnap.errors import MOST_NAMED, first_few
from gitsnap.store.records import BackupPart, OperationPart, StepLog
from gitsnap.store.session import StoredSession
from gitsnap.store.shelf import StoredRecord
from gitsnap.store.steps import step_log

NO_COPY = ", of which there is no copy"
_ADVICE = "; bring it back with: "


class Loss(NamedTuple):
    """What the step `at` threw away: uncommitted work if `discarded`, else ignored files and folders."""

    at: str
    paths: tuple[str, ...]
    discarded: bool
    message: str


def without_advice(message: str) -> str:
    """Return a flag's message without the command that brings the work back."""
    return message.partition(_ADVICE)[0]


def losses_of(session: StoredSession, turn: StoredRecord, log: StepLog | None = None) -> Iterator[Loss]:
    steps = (log or step_log(session, turn.id)).steps
    told: set[str] = set()
    for number, step in enumerate(steps, 1):
        at = f"@{turn.part(OperationPart).number}.{number}"
        not_kept = {file.path for file in step.files if file.before and not file.before.oid}
        if kept := tuple(path for path in step.discarded if path not in not_kept):
            selector = shlex.quote(f"{session.name}/{at}")
            command = f"git snap undo {selector}"
            if not_kept:  # one such file refuses an undo of the whole step
                command += f" -- {shlex.join(kept) if len(kept) <= MOST_NAMED else 'PATH...'}"
            if not {file.path for later in steps[number:] for file in later.files}.isdisjoint(kept):
                command += f" (or, over the later changes: git snap rewind {selector} -- PATH)"
            yield Loss(
                at, kept, True, f"{at} discarded uncommitted work in {first_few(kept)}{_ADVICE}{command}"
            )
        if lost := tuple(path for path in step.discarded if path in not_kept):
            yield Loss(at, lost, True, f"{at} discarded uncommitted work in {first_few(lost)}{NO_COPY}")
        told.update(lost)
        if unsaved := tuple(path for path in step.unsaved if path not in told):
            told.update(unsaved)
            message = f"{at} changed or removed the former content of {first_few(unsaved)}{NO_COPY}"
            yield Loss(at, unsaved, True, message)
        if step.vanished:
            kinds = sorted({"folder" if path.endswith("/") else "file" for path in step.vanished})
            what = kinds[0] if len(kinds) == 1 else "paths"
            backups = (record.part(BackupPart) for record in session.records("backups"))
            saved = sorted({backup.path for backup in backups if backup.sha256}.intersection(step.vanished))
            copies = f"; there is a backup of {first_few(saved)}" if saved else NO_COPY
            message = f"{at} removed the ignored {what} {first_few(step.vanished)}{copies}"
            yield Loss(at, step.vanished, False, message)
