"""RSpec's text output, where the names come after the counts."""

import re

from gitsnap.results.parser import LineParser, counts_by_word
from gitsnap.results.tally import Tally


class RSpec(LineParser):
    starts = (r"\d+ examples?, \d+ failures?", r"rspec '?\./.{1,300} # ", r"\.*RSpec is shutting down")

    def __init__(self) -> None:
        self._run = Tally("rspec")
        self._ended = False

    def read(self, line: str, indent: int) -> Tally | None:
        if line.startswith("rspec"):
            self._run.name(line.partition(" # ")[2])
            return None
        if self._ended:
            self._run = Tally("rspec")
        run = self._run
        self._ended = line[0].isdigit()
        if not self._ended:
            return run.begin()
        counts = counts_by_word(re.sub(r"s\b", "", line))
        run.skipped = counts.get("pending", 0)
        run.passed = max(counts.get("example", 0) - counts.get("failure", 0) - run.skipped, 0)
        run.failed = counts.get("failure", 0) + counts.get("error", 0)  # the errors are outside of examples
        return run
