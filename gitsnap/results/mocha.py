"""Mocha's text output, where the failures come after the counts."""

import re

from gitsnap.results.parser import COUNT, LineParser
from gitsnap.results.tally import Tally

DEEPEST_SUITE = 30


class Mocha(LineParser):
    starts = (r"\d+ passing \(", r"\d+\) ")

    def __init__(self) -> None:
        self._run = Tally("mocha")
        self._listed = 0
        self._titles: list[str] = []

    def read(self, line: str, indent: int) -> Tally | None:
        if passing := re.fullmatch(rf"({COUNT}) passing \(\d+(?:ms|s|m|h)\)", line):
            self._run = Tally("mocha", passed=int(passing[1]))
            self._listed = 0
            self._titles = []
            self.following = True
            return self._run
        number, _, title = line.partition(") ")
        if self._listed < self._run.failed and number == str(self._listed + 1):
            self._listed += 1
            self._titles = []
            self._add_title(title)
        return None

    def follow(self, line: str, indent: int) -> bool:
        if self._titles:
            self._add_title(line)
        elif pending := re.fullmatch(rf"({COUNT}) pending", line):
            self._run.skipped = int(pending[1])
        elif failing := re.fullmatch(rf"({COUNT}) failing", line):
            self._run.failed = int(failing[1])
        else:
            return False
        return True

    def _add_title(self, title: str) -> None:
        # Each enclosing suite has a line, and a colon ends the test's own.
        self._titles.append(title)
        if title.endswith(":"):
            self._run.name(" ".join(self._titles)[:-1])
        self.following = not title.endswith(":") and len(self._titles) < DEEPEST_SUITE
