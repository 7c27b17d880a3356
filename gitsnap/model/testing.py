"""What a test run showed."""

from typing import Any

from gitsnap.model.base import Result


class TestSummary(Result):
    """The counts of one run. `type` names the runner or file format.

    An `aborted` run stopped early, and is no pass whatever its counts. The lists of names are bounded and
    hold only what the output names, so a test that is in none of them may still have run.
    """

    _never_in_json = ("failing", "passing", "skipped_names")

    type: str
    total: int
    passed: int
    failed: int
    skipped: int
    failing: tuple[str, ...] = ()
    aborted: bool = False
    passing: tuple[str, ...] = ()
    skipped_names: tuple[str, ...] = ()

    def to_json(self) -> dict[str, Any]:
        """Return plain data, which has the key `aborted` only if the run was."""
        return {key: value for key, value in super().to_json().items() if value or key != "aborted"}
