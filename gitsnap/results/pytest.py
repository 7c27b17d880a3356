"""pytest's text output."""

import re

from gitsnap.results.parser import COUNT, LineParser, counts_by_word
from gitsnap.results.tally import Tally

OUTCOMES = rf"{COUNT} [a-z]+(?: [a-z]+)?"
SUMMARY = rf"(?:=+ )?({OUTCOMES}(?:, {OUTCOMES})*) in \d+\.\d+(?:s| seconds)(?: \([^()]+\))?(?: =+)?"
FAILURE = r"(?:FAILED|ERROR|SUBFAILED[(\[].{0,200}?[)\]]) ([^\s:]+(?:::.+|\.py(?: - .*)?))"


class Pytest(LineParser):
    starts = (
        r"=+ (?:\d|no tests|test session starts|short test summary)",
        r"\d+ (?:passed|failed|skipped|xfailed|xpassed|error|deselected)",
        r"FAILED \S",
        r"ERROR \S",
        "SUBFAILED",
        r"_+ [^_ ]",
    )

    def __init__(self) -> None:
        self._begin()

    def _begin(self) -> None:
        self._run = Tally("pytest")
        self._headings = Tally("pytest")

    def read(self, line: str, indent: int) -> Tally | None:
        if self.underway and re.search(r" in \d+\.\d+ ?s.*=$", line):
            self.underway = False
        if line.startswith("_"):
            if line.endswith("_"):
                heading = line.strip("_").strip()
                self._headings.name(re.sub(r"^ERROR (?:collecting|at \w+ of) ", "", heading))
        elif failure := re.fullmatch(FAILURE, line):
            self._run.name(_without_message(failure[1]))
        elif "= test session starts =" in line:
            self._begin()
            self.underway = True
        elif "= short test summary info =" in line:
            self._run = Tally("pytest")
        elif summary := re.fullmatch(SUMMARY, line):
            return self._end(counts_by_word(summary[1]))
        return None

    def _end(self, counts: dict[str, int]) -> Tally:
        run = self._run
        run.passed = counts.get("passed", 0) + counts.get("xpassed", 0)
        run.failed = sum(counts.get(word, 0) for word in ("failed", "error", "errors"))
        run.skipped = counts.get("skipped", 0) + counts.get("xfailed", 0)
        if not run.failing:  # options such as -rs leave failures out of the short summary
            run.name_all(self._headings.failing)
        self._begin()
        self.underway = False
        return run


def _without_message(text: str) -> str:
    test = text.partition(" - ")[0]
    if "[" in test and not test.endswith("]"):  # the dash belongs to a parameter
        test, bracket, _ = text.partition("] - ")
        return test + bracket[:1]
    return test
