"""The Test Anything Protocol. Of nested tests, the innermost are counted."""

import re

from gitsnap.results.parser import COUNT, LineParser
from gitsnap.results.tally import Tally

SUBTEST_INDENT = 4


class Tap(LineParser):
    starts = (r"ok(?: \d| -|\n)", r"not ok\b", r"1\.\.\d", r"TAP version \d", "Bail out!")

    def __init__(self) -> None:
        self._begin()

    def _begin(self) -> None:
        self.run = Tally("tap")
        self._plan: int | None = None
        self._number = 0
        self._from_the_start = False
        self._missing = 0
        self._depth = 0
        self._failure_depth = 0
        self._parents_come_first = False

    def read(self, line: str, indent: int) -> Tally | None:
        depth = indent // SUBTEST_INDENT
        if point := re.match(rf"(not )?ok\b(?: ({COUNT})\b)?(?: -)?(.*)", line):
            if not point[2] and (self._plan is None or self._number >= self._plan):
                return None  # with neither a number nor a place in the plan, it is prose
            self._read_point(not point[1], int(point[2] or 0), point[3], depth)
        elif depth:
            return None
        elif line.startswith("TAP"):
            self._begin()
        elif line.startswith("Bail out!") and (self._plan or self._number):
            self.run.failed = self.run.failed or 1
            self.run.aborted = True
            self._missing = 0
            run = self.run
            self._begin()
            return run
        elif plan := re.fullmatch(rf"1\.\.({COUNT})(?: *#.*)?", line):
            if self._plan is not None:
                self._begin()
            self._plan = int(plan[1])
        return self._judge()

    def _read_point(self, ok: bool, number: int, text: str, depth: int) -> None:
        restarted = not depth and 0 < number <= self._number
        if restarted or (self._number == self._plan and not self._parents_come_first):
            self._begin()
        if not depth:
            self._from_the_start |= not self._number and number <= 1
            self._number = number or self._number + 1
        if text.endswith("{") and "# time=" in text:
            self._parents_come_first = True
            return
        sums_up_subtests = depth < self._depth and not self._parents_come_first
        subtest_failed = depth < self._failure_depth
        self._depth = depth
        self._failure_depth = min(depth, self._failure_depth)
        name = re.split(r" # time=| in \d+ms$", text)[0].replace("\\#", "#")
        if directive := re.search(r"(?i)(?<!\\)# ?(?:skip|todo\b)", text):
            if not sums_up_subtests:
                self.run.skip(text[: directive.start()].replace("\\#", "#"))
        elif ok:
            if not sums_up_subtests:
                self.run.succeed(name)
        else:
            self._failure_depth = depth
            if not (sums_up_subtests and subtest_failed):
                self.run.fail(name.strip() or f"test {number or self._number}")

    def _judge(self) -> Tally | None:
        # A stray "ok", or the tail of a run, proves nothing.
        if not self._from_the_start:
            return None
        if self._plan is None:
            return self.run if self.run.failed else None
        # Planned tests count as failed until they report: the program may have died.
        missing = max(self._plan - self._number, 0)
        self.run.failed += missing - self._missing
        self._missing = missing
        return self.run
