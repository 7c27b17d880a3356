"""The counts of a run while it is being read."""

from __future__ import annotations

from collections.abc import Iterable

from gitsnap.model.testing import TestSummary

MAX_NAMES = 1000
MAX_NAME_LENGTH = 300
# Every recorded run stores its passing and its skipped names, so each list also has a size, in characters.
MAX_LISTED = 20_000


class Names(dict[str, None]):
    """A bounded set of test names, in the order of their arrival."""

    def __init__(self, room: int) -> None:
        self._room = room

    def add(self, test: str) -> None:
        if self._room <= 0 or len(self) >= MAX_NAMES:
            return
        # JSON can spell lone surrogates, which cannot be stored.
        test = " ".join(test.strip()[:MAX_NAME_LENGTH].encode(errors="replace").decode().splitlines())
        if test and test not in self:
            self[test] = None
            self._room -= len(test)

    def add_all(self, tests: Iterable[str], prefix: str = "") -> None:
        for test in tests:
            self.add(prefix + test)


class Tally:
    def __init__(self, type: str, passed: int = 0, failed: int = 0, skipped: int = 0) -> None:
        self.type = type
        self.passed = passed
        self.failed = failed
        self.skipped = skipped
        self.aborted = False
        self.failing = Names(MAX_NAMES * MAX_NAME_LENGTH)
        self.passing = Names(MAX_LISTED)
        self.skipped_names = Names(MAX_LISTED)
        # What tells a rerun from another suite: the files, packages or classes, and the announced size.
        self.files = Names(MAX_LISTED)
        self.planned = 0
        self.counts_files = False
        # The type of the runs just before this one that were its parts.
        self.sums_up = ""

    @property
    def total(self) -> int:
        return self.passed + self.failed + self.skipped

    @property
    def clean(self) -> bool:
        return not self.failed and not self.aborted

    def begin(self, planned: int = 0) -> Tally:
        """Return the run, which counts as aborted until its parser has seen it end."""
        self.aborted, self.planned = True, planned
        return self

    def name(self, test: str) -> None:
        """Remember a failing test without counting it: many runners print names and counts apart."""
        self.failing.add(test)

    def name_all(self, tests: Iterable[str]) -> None:
        self.failing.add_all(tests)

    def fail(self, test: str) -> None:
        self.failed += 1
        self.failing.add(test)

    def succeed(self, test: str) -> None:
        self.passed += 1
        self.passing.add(test)

    def skip(self, test: str) -> None:
        self.skipped += 1
        self.skipped_names.add(test)

    def add(self, other: Tally | TestSummary, prefix: str = "") -> None:
        self.passed += other.passed
        self.failed += other.failed
        self.skipped += other.skipped
        self.aborted |= other.aborted
        self.failing.add_all(other.failing, prefix)
        self.passing.add_all(other.passing, prefix)
        self.skipped_names.add_all(other.skipped_names, prefix)

    def summary(self) -> TestSummary | None:
        if not self.total and not self.aborted:
            return None
        failing = self.failing if self.failed else ()
        return TestSummary(
            type=self.type,
            total=self.total,
            passed=self.passed,
            failed=self.failed,
            skipped=self.skipped,
            failing=tuple(failing),
            aborted=self.aborted,
            passing=tuple(test for test in self.passing if test not in failing),
            skipped_names=tuple(self.skipped_names),
        )
