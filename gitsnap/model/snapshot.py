"""Snapshots."""

from __future__ import annotations

from datetime import datetime
from typing import TYPE_CHECKING, Any

from gitsnap.model.base import Record, Result

if TYPE_CHECKING:
    from gitsnap.model.changes import FileChange, TestsFound


class SnapshotRecord(Record):
    """A snapshot as a row of the timeline. `object` is its commit."""

    object: str


class Skipped(Result):
    """A path that was not captured. One that ends in a slash stands for all below it."""

    path: str
    reason: str
    size: int
    mtime: datetime


class GitState(Result):
    """Git's state at a snapshot. `branch` is "HEAD" when detached. What git cannot say reads "unknown"."""

    branch: str
    commit: str
    staged: tuple[str, ...]
    unstaged: tuple[str, ...]
    untracked: tuple[str, ...]


class FileDigest(Result):
    """A file's fingerprint. `hash` is SHA-256, or None for a file over `snap.maxFileSize`."""

    path: str
    hash: str | None
    size: int
    mtime: datetime


class Artifacts(Result):
    """The artifact files at a snapshot. `ralph_state` is the parsed state file, or None."""

    files: tuple[FileDigest, ...]
    ralph_state: Any


class Snapshot(SnapshotRecord):
    """A snapshot in full; not `created` if a checkpoint found no change. Only a post has the last three."""

    _absent_if_none = ("file_diffs", "commits", "tests")

    created: bool
    skipped: tuple[Skipped, ...]
    git: GitState
    key_files: tuple[FileDigest, ...]
    aiwg: Artifacts
    warnings: tuple[str, ...]
    file_diffs: tuple[FileChange, ...] | None = None
    commits: tuple[str, ...] | None = None
    tests: TestsFound | None = None
