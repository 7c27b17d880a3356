"""What a test run showed."""

from gitsnap.model.base import Result


class TestSummary(Result):
    """The counts of one run. `type` names the runner or file format."""

    _never_in_json = ("failing",)

    type: str
    total: int
    passed: int
    failed: int
    skipped: int
    failing: tuple[str, ...] = ()
