"""Plans: what would be overwritten, deleted or published. `Snapshots.apply` carries one out."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

from gitsnap.model.base import Result
from gitsnap.model.changes import FileChange
from gitsnap.model.conversation import ConversationCopy

Outcome = TypeVar("Outcome", covariant=True)


class Plan(Result, Generic[Outcome]):
    _location: Any
    _apply: Callable[[Any], Outcome]


class NotCovered(Result):
    path: str
    reason: str


class Restored(Result):
    """A finished restore, which `undo_command` takes back. `operation` is None if there was nothing to do."""

    session: str | None
    operation: str | None
    written: tuple[str, ...]
    deleted: tuple[str, ...]
    undo_command: str | None
    conversation: ConversationCopy | None = None


class RestorePlan(Plan[Restored]):
    """A planned rewind, undo or resume. `merged`, `not_by_tools` and `converted` mark some changed paths.

    Of a `converted` path, only the version that went through git's filters or line-end rules was recorded.
    `kept` are the changes of a turn that an undo leaves, because they were not the agent's.
    `files` has the line counts of those written and deleted.
    """

    kind: str
    target: str
    message: str
    written: tuple[str, ...]
    deleted: tuple[str, ...]
    merged: tuple[str, ...]
    not_by_tools: tuple[str, ...]
    staged: tuple[str, ...]
    not_covered: tuple[NotCovered, ...]
    head_moved: bool
    warnings: tuple[str, ...]
    converted: tuple[str, ...] = ()
    no_longer_ignored: tuple[str, ...] = ()
    kept: tuple[NotCovered, ...] = ()
    files: tuple[FileChange, ...] = ()
    conversation: ConversationCopy | None = None
    selector: str = ""  # `target` by its number, or as a session's pre or post, where it has such a name
    _patch: Callable[[Any], str] | None = None


class Purged(Result):
    """What a purge removed: whole sessions, or single records as `SESSION/ID`."""

    sessions: tuple[str, ...]
    records: tuple[str, ...]


class PurgePlan(Plan[Purged]):
    sessions: tuple[str, ...]
    records: tuple[str, ...]
    warnings: tuple[str, ...] = ()
