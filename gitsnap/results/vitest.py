"""Vitest's text output."""

import re

from gitsnap.results.jest import file_name
from gitsnap.results.parser import COUNT, LineParser, counts_by_word
from gitsnap.results.tally import Tally

SEPARATOR = " > "


class Vitest(LineParser):
    starts = (
        *(r"FAIL  .{1,500}? [>\[] ", "(?:⎯){1,200} Failed Suites ", r"Test Files  \d", r"Tests  [\dn]"),
        *(r"RUN  v\d", "No test files found", r"(?:✓|↓) \S{1,300}\.[cm]?[jt]sx? > "),
    )

    def __init__(self) -> None:
        self._run = self._ended = Tally("vitest")
        self._failed_files = 0

    def read(self, line: str, indent: int) -> Tally | None:
        run = self._run
        if line.startswith("RUN"):
            self._run = Tally("vitest")
            return self._run.begin()
        if line.startswith("No test"):
            run.aborted = False
        elif line.startswith(("✓", "↓")):
            path, separator, test = re.sub(r" \d+ms$", "", line[2:]).partition(SEPARATOR)
            (run.passing if line[0] == "✓" else run.skipped_names).add(file_name(path) + separator + test)
        elif line.startswith("FAIL"):
            place, separator, test = line.partition(SEPARATOR)
            run.name(file_name(place.partition(" [ ")[0].split()[-1]) + separator + test)
        elif suites := re.match(rf"⎯+ Failed Suites ({COUNT})", line):
            # These failed to load or in a hook, and the "Tests" line leaves them out.
            run.failed = int(suites[1])
        elif line.startswith("Test Files"):
            self._failed_files = counts_by_word(line).get("failed", 0)
        elif re.fullmatch(rf"Tests  (?:no tests|{COUNT} [a-z0-9 |]+\({COUNT}\))", line):
            counts = counts_by_word(line)
            run.passed = counts.get("passed", 0)
            run.failed = max(run.failed + counts.get("failed", 0), self._failed_files)
            run.skipped = sum(counts.get(word, 0) for word in ("skipped", "todo", "expected"))
            planned = re.search(rf"\(({COUNT})\)$", line)
            run.planned = int(planned[1]) if planned else 0
            run.aborted = run.total < run.planned and not run.failed
            self._run, self._ended, self._failed_files = Tally("vitest"), run, 0
            self.following = True
            return run
        return None

    def follow(self, line: str, indent: int) -> bool:
        if unhandled := re.fullmatch(rf"Errors  ({COUNT}) errors?", line):
            self._ended.failed += int(unhandled[1])
        return bool(unhandled) or line.startswith("Type Errors")
