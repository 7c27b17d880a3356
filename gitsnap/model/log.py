"""The rows of `log`."""

from datetime import datetime
from typing import NamedTuple

from gitsnap.model.base import Result
from gitsnap.model.records import TestRun
from gitsnap.model.verdict import Flag, Verdict


class FileChurn(NamedTuple):
    path: str
    insertions: int
    deletions: int


class LogRow(Result):
    """A turn, iteration, labelled checkpoint or step. `ref` selects it within `session`.

    `label` is its prompt, message or commit subject. `tests` is its last run, and `verdict` the session's at
    its end. `steps` and `patch` are there when asked for, and only a step has an `owner`. `other_owners` are
    those of a turn's changes, besides the agent. `trees` are git's, from before and after it.
    """

    _never_in_json = ("trees", "changes", "broke_in")
    _absent_if_none = ("steps", "owner", "patch")

    ref: str
    id: str
    kind: str
    label: str
    timestamp: datetime
    session: str
    files: tuple[str, ...]
    insertions: int
    deletions: int
    trees: tuple[str, str]
    changes: tuple[FileChurn, ...] = ()
    commits: tuple[str, ...] = ()
    prompt: str = ""
    open: bool = False
    undone: bool = False
    partly_undone: bool = False
    tests: TestRun | None = None
    verdict: Verdict | None = None
    flags: tuple[Flag, ...] = ()
    steps: "tuple[LogRow, ...] | None" = None
    owner: str | None = None
    patch: str | None = None
    other_owners: tuple[str, ...] = ()
    back_in_files: bool = False  # it was undone, and the work tree has some of its change again
    broke_in: tuple[str, ...] = ()  # if the tests began to fail in it, the rows that may have broken them
