"""The summary of Perl's `prove`, which names failing files, not tests."""

import re

from gitsnap.results.parser import COUNT, LineParser
from gitsnap.results.tally import Tally


class Prove(LineParser):
    starts = ("Test Summary Report", r"Files=\d", r"\(less \d")

    def __init__(self) -> None:
        self._run = Tally("tap")
        self._ended = Tally("tap")
        self._file = ""
        self._died = 0

    def read(self, line: str, indent: int) -> Tally | None:
        run = self._run
        if line == "Test Summary Report":
            self.following = True
        elif skipped := re.match(rf"\(less ({COUNT}) skipped subtest", line):
            run.skipped += int(skipped[1])
        elif tests := re.match(rf"Files=\d+, Tests=({COUNT}), ", line):
            run.passed = max(int(tests[1]) - run.failed - run.skipped, 0)
            run.failed += self._died
            self._run, self._file, self._died = Tally("tap"), "", 0
            self._ended, run.sums_up = run, "tap"
            self.following = True
            return run
        return None

    def follow(self, line: str, indent: int) -> bool:
        if line == "Result: FAIL":  # the verdict holds even if the report above it was cut off
            self._ended.failed = self._ended.failed or 1
            return False
        file, _, status = line.partition(" (Wstat: ")
        if counts := re.search(rf" Failed: ({COUNT})\)$", status):
            failed = int(counts[1])
            self._run.failed += failed
            self._file = "" if failed else file
            if failed:
                self._run.name(file)
        elif self._file and line.startswith(("Non-zero ", "Parse errors:")):
            # The file went wrong although none of its tests did.
            self._died += 1
            self._run.name(self._file)
            self._file = ""
        return bool(counts) or indent > 1 or line.startswith("---")
