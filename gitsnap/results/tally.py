"""The counts of a run while it is being read."""

from __future__ import annotations

from collections.abc import Iterable

from gitsnap.model.testing import TestSummary

MAX_NAMES = 1000
MAX_NAME_LENGTH = 300


class Tally:
    def __init__(self, type: str, passed: int = 0, failed: int = 0, skipped: int = 0) -> None:
        self.type = type
        self.passed = passed
        self.failed = failed
        self.skipped = skipped
        self.failing: dict[str, None] = {}  # an ordered set

    @property
    def total(self) -> int:
        return self.passed + self.failed + self.skipped

    def name(self, test: str) -> None:
        """Remember a failing test without counting it: many runners print names and counts apart."""
        test = test.strip()[:MAX_NAME_LENGTH]
        if test and len(self.failing) < MAX_NAMES:
            # JSON can spell lone surrogates, which cannot be stored.
            self.failing[" ".join(test.encode(errors="replace").decode().splitlines())] = None

    def name_all(self, tests: Iterable[str]) -> None:
        for test in tests:
            self.name(test)

    def fail(self, test: str) -> None:
        self.failed += 1
        self.name(test)

    def add(self, other: Tally, prefix: str = "") -> None:
        self.passed += other.passed
        self.failed += other.failed
        self.skipped += other.skipped
        self.name_all(prefix + test for test in other.failing)

    def summary(self) -> TestSummary | None:
        if not self.total:
            return None
        return TestSummary(
            type=self.type,
            total=self.total,
            passed=self.passed,
            failed=self.failed,
            skipped=self.skipped,
            failing=tuple(self.failing) if self.failed else (),
        )
