"""What a test run showed."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class TestSummary:
    """The counts of one run. `type` names the runner or file format."""

    type: str
    total: int
    passed: int
    failed: int
    skipped: int
    failing: tuple[str, ...] = ()
