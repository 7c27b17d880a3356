"""PHPUnit's text output."""

import re

from gitsnap.results.parser import COUNT, LineParser
from gitsnap.results.tally import Tally


class PhpUnit(LineParser):
    starts = (
        r"PHPUnit \d\S{1,30} (?:#\S+ )?by ",
        r"[.FESIRWDN]{1,200}(?: +\d+ / \d+ \( *\d+%\))?(?=\n)",
        r"There (?:was|were) \d+ [\w ]{1,50}:(?=\n)",
        r"\d+ tests? triggered ",
        r"\d+\) [\w\\]{1,300}::",
        r"OK \(\d+ tests?, \d+ assertion",
        r"Tests: \d+, Assertions: ",
        "No tests executed!",
    )

    def __init__(self) -> None:
        self._run = Tally("phpunit")
        self._announced = False
        self._heading = ""

    def read(self, line: str, indent: int) -> Tally | None:
        run = self._run
        if line.startswith("PHPUnit"):
            self._run, self._announced = Tally("phpunit"), True
        elif line.startswith("There") or " triggered " in line:
            self._heading = line
        elif listed := re.match(r"\d+\) (.+)", line):
            if re.search(r"\d (?:failure|error)", self._heading):
                run.name(listed[1])
            elif re.search(r"\d (?:skipped|incomplete)", self._heading):
                run.skipped_names.add(listed[1])
        elif line.startswith(("OK (", "Tests:", "No tests")):
            counts = {word: int(count) for word, count in re.findall(rf"(\w+)(?:: | \()({COUNT})", line)}
            run.failed = counts.get("Errors", 0) + counts.get("Failures", 0)
            run.skipped = counts.get("Skipped", 0) + counts.get("Incomplete", 0)
            run.passed = max(counts.get("Tests", counts.get("OK", 0)) - run.failed - run.skipped, 0)
            run.aborted = self._announced = False
            self._run = Tally("phpunit")
            return run
        elif self._announced:  # `--version` prints the banner too, so the run begins with its first mark
            self._announced = False
            return run.begin()
        return None
