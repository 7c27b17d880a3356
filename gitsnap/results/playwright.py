"""Playwright's list, line and dot reporters."""

import re

from gitsnap.results.jest import SEPARATOR
from gitsnap.results.parser import COUNT, LineParser
from gitsnap.results.tally import Tally

OUTCOME = "(?:passed|failed|flaky|skipped|interrupted|did not run)"
DURATION = r" \([\d.]+(?:ms|s|m|h)\)"
POSITION = rf":\d+:\d+(?={SEPARATOR})"


class Playwright(LineParser):
    starts = (
        r"Running \d+ tests? using \d",
        rf"\d+ {OUTCOME}(?:{DURATION})?(?=\n)",
        r"\d+ errors? (?:was|were) not a part of any test",
        rf"(?:✓|-) +\d+ .{{1,300}}{POSITION}",
    )

    def __init__(self) -> None:
        self._run = Tally("playwright")
        self._listing = ""
        self._stopped = self._ended = False

    def read(self, line: str, indent: int) -> Tally | None:
        if planned := re.match(rf"Running ({COUNT})", line):
            self._begin()
            return self._run.begin(int(planned[1]))
        if listed := re.match(r"(✓|-) +\d+ (.+)", line):
            (self._run.passing if listed[1] == "✓" else self._run.skipped_names).add(_name(listed[2]))
        elif "not a part" in line:
            self._run.aborted = True
        elif counted := re.match(rf"({COUNT}) ({OUTCOME})", line):
            return self._count(int(counted[1]), counted[2], timed=line.endswith(")"))
        return None

    def follow(self, line: str, indent: int) -> bool:
        if not re.search(POSITION, line) or not indent:
            return False
        if self._listing == "failed":
            self._run.name(_name(line))
        return True

    def _begin(self) -> None:
        self._run = Tally("playwright")
        self._stopped = self._ended = False

    def _count(self, count: int, outcome: str, timed: bool) -> Tally | None:
        if self._ended:
            self._begin()
        run = self._run
        if outcome == "failed":
            run.failed = count
        elif outcome in ("passed", "flaky"):
            run.passed += count
        else:
            run.skipped += count
            self._stopped |= outcome == "interrupted" or (outcome == "did not run" and not run.failed)
        run.aborted = self._stopped
        self._listing, self._ended, self.following = outcome, timed, not timed
        # With no first line and no duration, "1 failed" may be anyone's words.
        return run if run.planned or timed else None


def _name(text: str) -> str:
    """Return a test's title without its position, which moves with every edit above it."""
    return re.sub(rf"{POSITION}|{DURATION}$| \(retry #\d+\)", "", text.rstrip("─ "))
