"""The results of `undo -p`, `test --at`, `bisect`, `keep` and a branch's report."""

from gitsnap.model.base import Result
from gitsnap.model.changes import FileChange
from gitsnap.model.choice import Choice
from gitsnap.model.plans import NotCovered, Plan
from gitsnap.model.records import TestRun
from gitsnap.model.testing import TestSummary
from gitsnap.model.verdict import Flag, Verdict


class Hunk(Result):
    """One piece of what an undo would do, as a `patch` of the present file. Its `id` lasts as that does."""

    id: str
    path: str
    patch: str


class PastRun(Result):
    """A test run on the state `at`, perhaps with the test files of another. It counts towards no verdict."""

    at: str
    tests_from: str | None
    success: bool
    exit_code: int
    summary: TestSummary | None
    failing: tuple[str, ...]


class Suspect(Result):
    """A turn, iteration or step, or the changes that none of them made. A step is `within` its turn."""

    ref: str
    label: str
    within: str | None = None


class Bisection(Result):
    """What `bisect` found. `first_bad` is None if the command passes at the end.

    If skipped states hide the answer, `candidates` are all that it may be, and `first_bad` is their last.
    If the end passes with its own tests, `changed_tests` are the test files of `pre` that differ there.
    """

    first_bad: Suspect | None
    runs: int
    candidates: tuple[Suspect, ...] = ()
    changed_tests: tuple[str, ...] = ()


class KeptCommit(Result):
    """The commit for one turn or iteration. It has an `oid` once it is made."""

    ref: str
    message: str
    files: tuple[str, ...]
    oid: str | None = None


class Kept(Result):
    """A branch that `keep` made, with its commits oldest first."""

    branch: str
    base: str | None
    commits: tuple[KeptCommit, ...]


class KeepPlan(Plan[Kept]):
    """A planned branch on `base`, the session's first HEAD.

    `dropped` includes what was undone. Of those in `partly_undone`, a step, file or hunk was.
    """

    branch: str
    base: str | None
    commits: tuple[KeptCommit, ...]
    dropped: tuple[str, ...]
    left_out: tuple[NotCovered, ...]
    warnings: tuple[str, ...]
    partly_undone: tuple[str, ...] = ()


class BranchSession(Result):
    """A session behind a branch. Its `verdict` speaks for the branch only if it ended `on_tip`'s files."""

    name: str
    goal: str
    verdict: Verdict
    on_tip: bool
    flags: tuple[Flag, ...]
    decided: tuple[Choice, ...]
    rejected: tuple[Choice, ...]


class BranchReport(Result):
    """The commits from `base` to `tip`, oldest first, and the sessions behind them. It holds no prompt.

    `tip_runs` has each command's last recorded run on exactly the tip's files.
    """

    base: str
    tip: str
    commits: tuple[str, ...]
    unrecorded_commits: tuple[str, ...]
    files: tuple[FileChange, ...]
    insertions: int
    deletions: int
    sessions: tuple[BranchSession, ...]
    tip_runs: tuple[TestRun, ...] = ()
