"""The records of a timeline, snapshots aside."""

from datetime import datetime

from gitsnap.model.base import Record
from gitsnap.model.testing import TestSummary


class Backup(Record):
    """A file's kept bytes. `sha256` is None if it did not exist. A private one never leaves this clone."""

    original_path: str
    taken_at: datetime
    size_bytes: int
    sha256: str | None
    existed: bool
    private: bool


class TestRun(Record):
    """A test run, whose `source` is command, hook or file. `summary` is None for an unknown runner."""

    source: str
    success: bool
    command: tuple[str, ...]
    files: tuple[str, ...]
    exit_code: int | None
    duration_ms: int | None
    summary: TestSummary | None
    failing: tuple[str, ...]
    coverage: float | None
    snapshot: str
    tree: str


class Step(Record):
    """A change of files between two looks. Its `id` is its selector, and `message` the call that made it.

    `owner` is agent, incoming, outside or uncertain.
    """

    owner: str
    paths: tuple[str, ...]


class Operation(Record):
    """A turn, iteration, rewind or undo, between two snapshots. With no `after`, it never finished.

    A turn or iteration has a `number`, and `steps` when it is shown alone.
    """

    before: str
    after: str | None
    paths: tuple[str, ...]
    undoes: str | None
    number: int | None = None
    steps: tuple[Step, ...] = ()


class BriefRecord(Record):
    """A brief without its text. `message` is its goal."""

    number: int
    branch: str
    commit: str
    confirmed: bool
