"""CTest's text output, where the names come after the counts."""

import re

from gitsnap.results.parser import COUNT, LineParser
from gitsnap.results.tally import Tally


class CTest(LineParser):
    starts = (r"\d+% tests passed", "The following tests ", r"Start +\d+: ")

    def __init__(self) -> None:
        self._run = Tally("ctest")
        self._listing_failures = False

    def read(self, line: str, indent: int) -> Tally | None:
        if line.startswith("Start"):
            if not self._run.aborted:
                self._run = Tally("ctest")
            return self._run.begin()
        if counts := re.fullmatch(rf"\d+% tests passed(?:, ({COUNT}) tests? failed)? out of ({COUNT})", line):
            failed = int(counts[1] or 0)
            self._run.aborted = False
            self._run = Tally("ctest", passed=max(int(counts[2]) - failed, 0), failed=failed)
            return self._run
        self._listing_failures = line == "The following tests FAILED:"
        self.following = self._listing_failures or line == "The following tests did not run:"
        return None

    def follow(self, line: str, indent: int) -> bool:
        listed = re.match(r"\d+ - (.+) \(([^()]+)\)", line)
        if not listed:
            return False
        if self._listing_failures:
            self._run.name(listed[1])
            return True
        self._run.skip(listed[1])
        # CTest counts a skipped test as passed, and a disabled one not at all.
        if listed[2] != "Disabled" and self._run.passed:
            self._run.passed -= 1
        return True
