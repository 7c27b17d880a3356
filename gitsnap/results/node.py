"""The TAP and spec reporters of `node --test`."""

import re

from gitsnap.results.parser import COUNT, LineParser
from gitsnap.results.tally import Tally
from gitsnap.results.tap import Tap

INFO = "\N{INFORMATION SOURCE}"


class Node(LineParser):
    starts = (r"# tests \d", r"# duration_ms \d", f"{INFO} tests ", f"{INFO} duration_ms ", "✖ ")

    def __init__(self, tap: Tap) -> None:
        self._tap = tap
        self._run = Tally("node")
        self._counts: dict[str, int] = {}
        self._listing_failures = False

    def read(self, line: str, indent: int) -> Tally | None:
        if line == "✖ failing tests:":
            self._listing_failures = True
        elif line.startswith("✖"):
            failure = re.fullmatch(r"✖ (.+) \([\d.]+ms\)", line)
            if failure and self._listing_failures:
                self._run.name(failure[1])
        elif "duration_ms" not in line:
            self._counts = {}
            self.following = True
        elif "cancelled" in self._counts:  # other TAP producers print "# pass" and "# fail" too
            return self._end(is_tap=line.startswith("#"))
        return None

    def follow(self, line: str, indent: int) -> bool:
        count = re.fullmatch(rf"[#{INFO}] (suites|pass|fail|cancelled|skipped|todo) ({COUNT})", line)
        if count:
            self._counts[count[1]] = int(count[2])
        return bool(count)

    def _end(self, is_tap: bool) -> Tally:
        counts, self._counts = self._counts, {}
        self._run = Tally(
            "node",
            passed=counts.get("pass", 0),
            failed=counts.get("fail", 0) + counts["cancelled"],
            skipped=counts.get("skipped", 0) + counts.get("todo", 0),
        )
        self._listing_failures = False
        if is_tap:
            self._run.sums_up, listed = "tap", self._tap.run
            self._run.name_all(listed.failing)
            self._run.passing, self._run.skipped_names = listed.passing, listed.skipped_names
        return self._run
