"""The output of `cargo nextest run`."""

import re

from gitsnap.results.parser import COUNT, LineParser, counts_by_word
from gitsnap.results.tally import Tally

STATUS = r"(?:TRY \d+ )?([A-Z+-]+) \[ *[\d.]*s?\] (?:\([ \d/─]+\) )?(.+)"
FAILED = r"FAIL|TIMEOUT|TMT|ABORT|SIG|XFAIL|LEAK-FAIL"


class Nextest(LineParser):
    starts = (
        r"Starting \d+ tests? across \d",
        r"Summary \[ *[\d.]+s\] \d",
        rf"(?:TRY \d+ )?(?:{FAILED})[A-Z]* \[ *[\d.]+s\] ",
    )

    def __init__(self) -> None:
        self._run = Tally("nextest")
        self._ended = self._cancelled = False

    def read(self, line: str, indent: int) -> Tally | None:
        if line.startswith("Starting"):
            self._run, self._ended = Tally("nextest"), False
            self.following = True  # each test's own output looks like a run of `cargo test`
            return self._run.begin(sum(counts_by_word(part).get("tests", 0) for part in line.split("(")))
        if summary := re.match(rf"Summary \[.*?\] ({COUNT})(/\d+)? tests? run: (.*)", line):
            run = self._run = Tally("nextest") if self._ended else self._run
            counts = counts_by_word(summary[3])
            run.passed, run.skipped = counts.get("passed", 0), counts.get("skipped", 0)
            run.failed = max(int(summary[1]) - run.passed, 0)
            run.aborted = bool(summary[2]) and (not run.failed or self._cancelled)
            self._ended, self._cancelled = True, False
            return run
        # The failures are listed again after the summary, without those that passed on a retry.
        if self._ended and (status := re.match(STATUS, line)):
            self._run.name(status[2])
        return None

    def follow(self, line: str, indent: int) -> bool:
        if re.match(r"Summary \[ *[\d.]+s\] \d|Starting \d+ tests? across \d", line):
            return False
        self._cancelled |= bool(re.match(r"Cancell?ing due to (?:interrupt|signal)", line))
        if (status := re.match(STATUS, line)) and status[1] in ("PASS", "LEAK", "SKIP"):
            (self._run.skipped_names if status[1] == "SKIP" else self._run.passing).add(status[2])
        return True
