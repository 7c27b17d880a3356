"""What the evidence says of a session."""

from gitsnap.model.base import Result

FAILED, DOUBTFUL, STALE, PASSED, NONE = "failed", "doubtful", "stale", "passed", "none"
LAST_RUN_FAILED = "the last run failed"
OUTSIDE_ROUNDS = "outside"  # among the suspects of a break: edits in no turn or iteration
# While one of these flags is up, a passing run is doubtful.
DOUBTING_CODES = ("test-removed", "test-skipped", "test-changed")


class Verdict(Result):
    """Whether the tests pass. `state` is failed, doubtful, stale, passed or none; `reasons` say why."""

    state: str
    reasons: tuple[str, ...] = ()


class Flag(Result):
    """A fact that a reviewer would want first. `at` is the selector of where it happened, or a record."""

    code: str
    message: str
    at: str
    paths: tuple[str, ...] = ()
    tests: tuple[str, ...] = ()
