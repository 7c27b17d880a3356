"""What lies between two snapshots."""

from collections.abc import Mapping
from typing import ClassVar

from gitsnap.model.base import Result
from gitsnap.model.testing import TestSummary


class FileChange(Result):
    """A file whose `status` is added, modified, deleted or renamed. Line counts are None if it is binary."""

    _absent_if_none = ("old_path", "diff")

    path: str
    status: str
    old_path: str | None
    insertions: int | None
    deletions: int | None
    diff: str | None = None


class Rename(Result):
    _json_names: ClassVar[Mapping[str, str]] = {"old_path": "from", "path": "to"}

    old_path: str
    path: str


class TestsFound(Result):
    _absent_if_none = ("file", "summary")

    found: bool
    file: str | None
    summary: TestSummary | None
