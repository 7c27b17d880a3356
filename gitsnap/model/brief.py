"""Briefs, their drafts and their drift."""

from gitsnap.model.base import Result
from gitsnap.model.choice import Choice
from gitsnap.model.records import BriefRecord


class Draft(Result):
    """A brief that is not stored yet. `code` confirms exactly this `markdown`."""

    markdown: str
    code: str
    read_back: str
    warnings: tuple[str, ...]


class Drift(Result):
    """How the code has moved since a brief. It is not `comparable` if the brief came without its code."""

    branch: str
    branch_changed: bool
    history_rewritten: bool
    commits: tuple[str, ...]
    files: tuple[str, ...]
    mentioned: tuple[str, ...]
    tests_outdated: bool
    comparable: bool


class Brief(BriefRecord):
    markdown: str
    fetched: bool
    stale: bool
    drift: Drift


class SaveResult(Result):
    _absent_if_none = ("number", "id", "session")

    stored: bool
    code: str
    read_back: str
    warnings: tuple[str, ...]
    number: int | None = None
    id: str | None = None
    session: str | None = None


class Rejection(Choice):
    """A rejected option. `number` and `id` are those of the first brief that rejected it."""

    number: int
    id: str
    session: str


class Why(Result):
    """The origin of a change. `commit` is None if it is uncommitted, and `session` if none made it."""

    commit: str | None
    subject: str | None
    session: str | None
    goal: str | None
    brief: BriefRecord | None
    decided: tuple[Choice, ...]
    rejected: tuple[Choice, ...]
