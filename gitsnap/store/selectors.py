"""The turn, iteration or step that `@3` and `@3.2` mean."""

import re
from typing import NamedTuple

from gitsnap.errors import SnapError
from gitsnap.repo.caller import Caller
from gitsnap.repo.repo import Repo
from gitsnap.store.catalog import read_catalog
from gitsnap.store.lookup import current_session, named_session
from gitsnap.store.records import OperationPart
from gitsnap.store.session import StoredSession
from gitsnap.store.shelf import StoredRecord
from gitsnap.store.steps import step_log

_SELECTOR = r"(?:(.+)/)?@(\d{1,9})(?:\.(\d{1,9}))?"
_MOST_SUGGESTED = 4


class Selected(NamedTuple):
    """A turn of `session`, or its `step` counted from 1; with no `turn`, all of an iteration's session."""

    session: StoredSession
    turn: StoredRecord | None = None
    step: int | None = None

    @property
    def ends(self) -> tuple[str | None, str | None]:
        """The snapshots around the turn or iteration. There is no second one while it is open."""
        if self.turn is None:
            return self.session.header.pre, self.session.header.post
        operation = self.turn.part(OperationPart)
        return operation.before, operation.after


def numbered_turns(session: StoredSession) -> dict[int, StoredRecord]:
    """Return the session's turns by number. Those of the first release have only their position."""
    turns = enumerate(session.records("log", "turn"), 1)
    return {turn.part(OperationPart).number or position: turn for position, turn in turns}


def numbered_iterations(session: StoredSession) -> dict[int, str]:
    """Return the names of the sessions beneath a `run`, by number."""
    headers = reversed(read_catalog(session.repo.shared).headers.items())
    children = enumerate(((name, header) for name, header in headers if header.parent == session.uid), 1)
    return dict(sorted((header.iteration or position, name) for position, (name, header) in children))


def select(repo: Repo, caller: Caller, spec: str) -> Selected | None:
    """Return what a selector means, or None if `spec` is none. A session of that name wins."""
    found = re.fullmatch(_SELECTOR, spec)
    if found is None or (not found[1] and StoredSession.load(repo, spec)):
        return None
    session, number = current_session(repo, caller.naming(found[1])), int(found[2])
    iterations = numbered_iterations(session)
    turns = {} if iterations else numbered_turns(session)
    if number in iterations:
        whole = Selected(named_session(repo, iterations[number]))
    elif number in turns:
        whole = Selected(session, turns[number])
    else:
        raise _unknown(spec, session, "@", number, list(iterations or turns))
    if found[3] is None:
        return whole
    inside = [whole.turn] if whole.turn else whole.session.records("log", "turn")
    steps = [
        Selected(whole.session, turn, step)
        for turn in inside
        for step in range(1, len(step_log(whole.session, turn.id).steps) + 1)
    ]
    if not 1 <= int(found[3]) <= len(steps):
        raise _unknown(spec, session, f"@{number}.", int(found[3]), list(range(1, len(steps) + 1)))
    return steps[int(found[3]) - 1]


def _unknown(spec: str, session: StoredSession, prefix: str, wanted: int, known: list[int]) -> SnapError:
    nearest = sorted(sorted(known, key=lambda number: abs(number - wanted))[:_MOST_SUGGESTED])
    if nearest:
        hint = "the nearest are " + ", ".join(f"{prefix}{number}" for number in nearest)
    elif prefix == "@":
        hint = "turns are recorded by an agent's hooks; see its records with: git snap list SESSION"
    else:
        hint = f"{prefix[:-1]} has no steps here; they stay in the clone that recorded them"
    return SnapError("record-not-found", f"session {session.name!r} has no {spec.rpartition('/')[2]}", hint)
