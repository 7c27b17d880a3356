"""What a test run showed."""

from dataclasses import dataclass

from gitsnap.model.base import Result


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class TestSummary(Result):
    """The counts of one run. `type` names the runner or file format."""

    _never_in_json = ("failing",)

    type: str
    total: int
    passed: int
    failed: int
    skipped: int
    failing: tuple[str, ...] = ()
