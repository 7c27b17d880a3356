"""Whose changes a turn holds: the user may edit while it runs, and for hours after interrupting it."""

from collections.abc import Callable, Iterable
from functools import cache

from gitsnap.compare.spans import Span
from gitsnap.git.trees import differences
from gitsnap.sessions.activity import Activity, owner_of
from gitsnap.store.records import OperationPart, StepLog
from gitsnap.store.selectors import Selected
from gitsnap.store.session import StoredSession
from gitsnap.store.shelf import StoredRecord
from gitsnap.store.steps import AGENT, step_log


def owners_by_path(
    session: StoredSession, turn: StoredRecord, log: StepLog, changed: Callable[[], Iterable[str]]
) -> dict[str, set[str]]:
    """Return who changed each file of a turn, or nothing if its hooks could not tell.

    Only an open turn asks what has `changed`, since no look has seen its latest changes.
    """
    operation = turn.part(OperationPart)
    owners: dict[str, set[str]] = {}
    for step in log.steps:
        for file in step.files:
            owners.setdefault(file.path, set()).add(step.owner)
    if operation.after:
        return {path: owners[path] for path in operation.paths if log.by_owner and path in owners}
    activity = Activity(session.repo)
    known = activity.turns.get(session.uid)
    if known is None or known.conversation not in activity.paired:
        return {}
    running = activity.running(known.conversation)
    return {path: {owner_of(path, known.conversation, running)[0]} for path in changed()} | owners


def others_paths(span: Span, selected: Selected) -> dict[str, set[str]]:
    """Return the files of a turn's patch that have owners besides the agent, with those."""
    session, turn = selected.session, selected.turn
    if turn is None or turn.kind != "turn" or selected.step or selected.instant:
        return {}
    changed = cache(lambda: {one.path for one in differences(span.objects.git, span.old.tree, span.new.tree)})
    owners = owners_by_path(session, turn, step_log(session, turn.id), changed)
    return {path: own - {AGENT} for path, own in owners.items() if own != {AGENT} and path in changed()}
