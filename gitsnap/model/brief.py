"""Briefs, their drafts and their drift."""

from datetime import datetime

from gitsnap.model.base import Result
from gitsnap.model.choice import Choice
from gitsnap.model.records import BriefRecord
from gitsnap.model.verdict import Flag, Verdict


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


class RecordedPrompt(Result):
    """The start of what the user asked for in one turn. `ref` selects that turn."""

    ref: str
    agent: str | None
    text: str
    undone: bool = False


class SinceBrief(Result):
    """What was recorded after the brief with the number `brief`, or with None in place of one.

    Nobody confirmed it, and it is private. `prompts` are the last few, oldest first. The last turn is
    `cut_off` if it never came to its end, or if the agent died after it, `between_turns`. `restored` says
    that a rewind or an undo came after it. If `session` ran no tests, the `verdict` is that of the earlier
    session `tested_in`.
    """

    brief: int | None
    session: str
    agent: str | None
    timestamp: datetime
    cut_off: bool
    restored: bool
    prompts: tuple[RecordedPrompt, ...]
    last_message: str
    files: tuple[str, ...]
    verdict: Verdict
    flags: tuple[Flag, ...]
    between_turns: bool = False
    tested_in: str | None = None


class Brief(BriefRecord):
    """A brief with its drift. Only the newest has `since`, and only if something was recorded after it."""

    markdown: str
    fetched: bool
    stale: bool
    drift: Drift
    since: SinceBrief | None = None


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


class WhyCandidate(Result):
    """A session that wrote the same lines, or others of the commit."""

    session: str
    goal: str = ""
    turn: str | None = None
    prompt: str | None = None


class Why(Result):
    """The origin of a change. `commit` is None if it is uncommitted, and `session` if none is sure.

    `turn` is a selector, and `prompt` is known only in the clone that recorded it. With no `session`, any of
    the `candidates` may have made the change; with one, they wrote other parts.
    """

    commit: str | None
    subject: str | None
    session: str | None
    goal: str | None
    brief: BriefRecord | None
    decided: tuple[Choice, ...]
    rejected: tuple[Choice, ...]
    turn: str | None = None
    prompt: str | None = None
    candidates: tuple[WhyCandidate, ...] = ()
