"""Jest's text output."""

import re

from gitsnap.results.parser import COUNT, LineParser, counts_by_word
from gitsnap.results.tally import Tally

SEPARATOR = " \N{SINGLE RIGHT-POINTING ANGLE QUOTATION MARK} "
NOT_A_TEST = r"● (?: |Console$|(?:Validation|Deprecation) (?:Warning|Error)|process\.exit called)"


def file_name(path: str) -> str:
    """Return a path's last part, since text reports give relative paths and JSON absolute ones."""
    return path.replace("\\", "/").rpartition("/")[2]


class Jest(LineParser):
    starts = ("FAIL ", r"PASS .{1,300}\.[cm]?[jt]sx?\b", "● ", r"Test Suites: +\d", r"Tests: +\d")

    def __init__(self) -> None:
        self._begin()

    def _begin(self) -> None:
        self._run = Tally("jest")
        self._unloaded = Tally("jest")
        self._path = ""
        self._failed_files = 0

    def read(self, line: str, indent: int) -> Tally | None:
        if line.startswith(("FAIL ", "PASS ")):
            path = line.partition(" (")[0].split()[-1]
            self._path = path if line.startswith("FAIL") else self._path
            if re.search(r"\.[cm]?[jt]sx?$", path):
                self._run.files.add(path)
                return self._run.begin()
        elif line == "● Test suite failed to run":
            self._unloaded.name(self._path)
        elif line.startswith("●"):
            if self._path and not re.match(NOT_A_TEST, line):
                self._run.name(file_name(self._path) + SEPARATOR + line[2:])
        elif line.startswith("Test Suites:"):
            self._failed_files = counts_by_word(line).get("failed", 0)
        elif re.fullmatch(rf"Tests: +(?:{COUNT} [a-z]+, )*{COUNT} total", line):
            return self._end(counts_by_word(line))
        return None

    def _end(self, counts: dict[str, int]) -> Tally:
        run = self._run
        run.aborted = False
        run.passed = counts.get("passed", 0)
        run.skipped = sum(counts.get(word, 0) for word in ("skipped", "todo", "pending"))
        # Jest leaves a file that did not load out of its "Tests:" line.
        run.failed = max(counts.get("failed", 0) + len(self._unloaded.failing), self._failed_files)
        run.name_all(map(file_name, self._unloaded.failing))
        self._begin()
        return run
