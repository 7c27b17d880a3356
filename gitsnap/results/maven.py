"""Maven's console, with Surefire's and Failsafe's totals for each module."""

import re

from gitsnap.results.parser import COUNT, LineParser
from gitsnap.results.tally import Tally

LEVEL = r"\[(?:INFO|WARNING|ERROR)\] +"
COUNTS = rf"Tests run: ({COUNT}), Failures: ({COUNT}), Errors: ({COUNT}), Skipped: ({COUNT})"


class Maven(LineParser):
    starts = (
        rf"(?:{LEVEL})?(?:T E S T S|Tests run: \d+, Failures)",
        rf"{LEVEL}(?:BUILD [SF]|Failed to execute goal|Scanning for projects|The forked VM terminated)",
        r"\[ERROR\] .{1,500} <<< (?:FAILURE|ERROR)!",
    )

    def __init__(self) -> None:
        self._run = Tally("maven")
        self._ended = False

    def read(self, line: str, indent: int) -> Tally | None:
        line = re.sub(f"^{LEVEL}", "", line)
        if line.startswith(("BUILD", "Failed to", "The forked", "Scanning")):
            self._end(line)
            return None
        if self._ended:
            self._run, self._ended = Tally("maven"), False
        run = self._run
        counts = re.match(COUNTS, line)
        if counts and "Time elapsed" not in line:
            total, failures, errors, skipped = map(int, counts.groups())
            run.add(Tally("maven", max(total - failures - errors - skipped, 0), failures + errors, skipped))
            run.aborted = False
            return run
        if counts:  # of one class, which the module's total will include
            run.files.add(line.partition("- in ")[2])
        elif failure := re.match(r"(.+?) +(?:-- )?Time elapsed", line):
            run.name(re.sub(r"^(\w+)\(([\w.$]+\.[\w$]+)\)$", r"\2.\1", failure[1]))
        return run.begin()

    def _end(self, line: str) -> None:
        run = self._run
        if line.startswith("Scanning"):
            self._run = Tally("maven")
        elif "forked VM terminated" in line or (line != "BUILD SUCCESS" and not run.failed):
            run.aborted = True  # the modules after the one that broke never ran
        self._ended = True
