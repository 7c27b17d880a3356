"""The text output of minitest, and so of `rails test`."""

import re

from gitsnap.results.parser import LineParser, counts_by_word
from gitsnap.results.tally import Tally


class Minitest(LineParser):
    starts = (
        r"# Running:(?=\n)",
        r"\d+ (?:runs|tests), \d+ assertions, \d+ failures, \d+ errors, \d+ skips",
        r"(?:\d+\) )?(?:Failure|Error):(?=\n)",
        r"[.FES]*Interrupted\. Exiting",
    )

    def __init__(self) -> None:
        self._run = Tally("minitest")
        self._interrupted = self._after_heading = False

    def read(self, line: str, indent: int) -> Tally | None:
        if line.endswith(":"):
            self.following, self._after_heading = True, line != "# Running:"
            if not self._after_heading:
                self._run, self._interrupted = Tally("minitest"), False
                return self._run.begin()
            return None
        if "Interrupted" in line:
            self._interrupted = True
            return None
        run, self._run, counts = self._run, Tally("minitest"), counts_by_word(line)
        run.failed = counts.get("failures", 0) + counts.get("errors", 0)
        run.skipped = counts.get("skips", 0)
        run.passed = max(counts.get("runs", counts.get("tests", 0)) - run.failed - run.skipped, 0)
        run.aborted, self._interrupted = self._interrupted, False
        return run

    def follow(self, line: str, indent: int) -> bool:
        if self._after_heading:
            failure = re.fullmatch(r"([^#]+#.+?)(?: \[[^\[\]]+\])?:", line)
            self._run.name(failure[1] if failure else "")
            self.following = False
            return bool(failure)
        self._interrupted |= "Interrupted. Exiting" in line
        listed = re.fullmatch(r"(.+) = [\d.]+ s = ([.FES])", line)
        if listed and listed[2] in ".S":
            (self._run.passing if listed[2] == "." else self._run.skipped_names).add(listed[1])
        return bool(listed)
