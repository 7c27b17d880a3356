"""The output of `deno test`."""

import re

from gitsnap.results.parser import LineParser, counts_by_word
from gitsnap.results.tally import Tally


class Deno(LineParser):
    starts = (r"running \d+ tests? from ", r"(?:ok|FAILED) \| \d+ passed", r"FAILURES ?(?=\n)")

    def __init__(self) -> None:
        self._run = Tally("deno")
        self._listing_failures = False

    def read(self, line: str, indent: int) -> Tally | None:
        run = self._run
        if "|" in line and not line.startswith("running"):
            counts = counts_by_word(line)
            run.passed, run.skipped = counts.get("passed", 0), counts.get("ignored", 0)
            run.failed = counts.get("failed", 0)
            run.aborted = line.startswith("FAILED") and not run.failed
            self._run = Tally("deno")
            return run
        self._listing_failures = line == "FAILURES"
        self.following = True
        return None if self._listing_failures else run.begin()

    def follow(self, line: str, indent: int) -> bool:
        if self._listing_failures:
            failure = re.fullmatch(r"(.+) (?:=> \S+:\d+:\d+|\(uncaught error\))", line)
            self._run.name(failure[1] if failure else "")
            return bool(failure)
        test, dots, outcome = line.partition(" ...")
        if indent < 2 and outcome.startswith((" ok", " ignored")):  # steps are indented, and not counted
            (self._run.passing if outcome.startswith(" ok") else self._run.skipped_names).add(test)
        return bool(dots)
