"""A session's report."""

from datetime import datetime

from gitsnap.model.base import Result
from gitsnap.model.changes import FileChange, Rename
from gitsnap.model.records import TestRun
from gitsnap.model.snapshot import Skipped
from gitsnap.model.testing import TestSummary
from gitsnap.model.verdict import NONE, Flag, Verdict

_NO_VERDICT = Verdict(state=NONE)


class HeadMove(Result):
    """A move of HEAD in a session. `by_own_commits` is false after a pull, a switch or a reset."""

    from_branch: str
    from_commit: str
    to_branch: str
    to_commit: str
    by_own_commits: bool


class TestEvidence(Result):
    """The latest run. It is `current` if it describes the final tree."""

    run: TestRun
    current: bool
    changed_since: tuple[str, ...]
    newly_failing: tuple[str, ...]
    fixed: tuple[str, ...]


class Iteration(Result):
    """A session that was opened beneath `run`. `ref` is its selector, and `label` says what it did.

    `verdict` is the loop's at its end. If it `broke_tests`, `broke_in` are all those since they last ran,
    then `outside` if files also changed in no iteration.
    """

    session: str
    message: str
    started_at: datetime
    open: bool
    duration: str
    duration_ms: int
    file_count: int
    commit_count: int
    tests: TestRun | None
    broke_tests: bool
    ref: str = ""
    label: str = ""
    verdict: Verdict = _NO_VERDICT
    flags: tuple[Flag, ...] = ()
    broke_in: tuple[str, ...] = ()
    undone: bool = False


class Report(Result):
    """What a session changed. If `open`, it ends at the present state or latest snapshot, not at a post.

    A `selection`, such as `@4` or `@2..@4`, says that it is of that part alone.
    """

    session: str
    message: str
    open: bool
    started_at: datetime
    ended_at: datetime
    duration: str
    duration_ms: int
    files_added: tuple[str, ...]
    files_modified: tuple[str, ...]
    files_deleted: tuple[str, ...]
    files_renamed: tuple[Rename, ...]
    files: tuple[FileChange, ...]
    insertions: int
    deletions: int
    key_files_changed: tuple[str, ...]
    skipped: tuple[Skipped, ...]
    skipped_changed: tuple[str, ...]
    aiwg_artifacts_created: tuple[str, ...]
    aiwg_artifacts_updated: tuple[str, ...]
    aiwg_artifacts_deleted: tuple[str, ...]
    commit_count: int
    commits: tuple[str, ...]
    head_move: HeadMove | None
    has_tests: bool
    test_summary: TestSummary | None
    test_evidence: TestEvidence | None
    coverage: float | None
    iterations: tuple[Iteration, ...]
    overlapping_sessions: tuple[str, ...]
    warnings: tuple[str, ...]
    verdict: Verdict = _NO_VERDICT
    flags: tuple[Flag, ...] = ()
    selection: str = ""


class RunResult(Result):
    """The outcome of `run`. `report` is None if nothing could be recorded; `warnings` say why."""

    exit_code: int
    report: Report | None
    warnings: tuple[str, ...]
