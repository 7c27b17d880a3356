"""The output of `cargo test`, which has one result line for each target."""

import re
from collections import deque

from gitsnap.results.parser import COUNT, LineParser
from gitsnap.results.tally import Tally

RESULT = rf"test result: (?:ok|FAILED)\. ({COUNT}) passed; ({COUNT}) failed; ({COUNT}) ignored"
MAX_FAILED_TARGETS = 50


class Cargo(LineParser):
    starts = (
        "test result: ",
        r"running \d+ test",
        "failures:",
        r"test .{1,300} \.\.\. (?:ok|ignored)",
        r"Finished .{1,100} target\(s\)",
        r"error: (?:test failed|doctest failed|\d+ targets? failed|could not compile)",
    )

    def __init__(self) -> None:
        self._run = Tally("cargo")
        self._target = Tally("cargo")
        # A failing target ends the run, unless a later line reveals --no-fail-fast.
        self._ended: deque[Tally] = deque(maxlen=MAX_FAILED_TARGETS)

    def read(self, line: str, indent: int) -> Tally | None:
        if result := re.match(RESULT, line):
            self._target.passed, self._target.failed, self._target.skipped = map(int, result.groups())
            self._run.add(self._target)
            self._run.aborted = False
            self._target = Tally("cargo")
            return self._run
        if listed := re.match(r"test (.+) \.\.\. (ok|ignored)", line):
            (self._run.passing if listed[2] == "ok" else self._run.skipped_names).add(_name(listed[1]))
            return None
        if line.startswith("error"):
            return self._read_error(line)
        # Each of the other lines opens something, so names read before it were only test output.
        self._target = Tally("cargo")
        self.following = line == "failures:"
        if line.startswith("Finished"):
            self._run = Tally("cargo")
            self._ended.clear()
        return self._run.begin() if re.fullmatch(r"running \d+ tests?", line) else None

    def follow(self, line: str, indent: int) -> bool:
        if indent < 4:
            return False
        self._target.name(_name(line))
        return True

    def _read_error(self, line: str) -> Tally | None:
        run, self._run = self._run, Tally("cargo")
        if targets := re.match(rf"error: ({COUNT}) targets? failed", line):
            whole = Tally("cargo")
            whole.sums_up = "cargo"
            for part in (*list(self._ended)[-int(targets[1]) :], run):
                whole.add(part)
            self._ended.clear()
            return whole
        if line.startswith("error: could not compile"):
            unbuilt = re.match(r"error: could not compile `([^`]+)` \((?:test |[^()]* test\))", line)
            if not unbuilt:
                return None
            run = Tally("cargo")
            run.fail(unbuilt[1])
            return run
        if not run.failed:  # the target crashed before its result line
            target = re.search(r"`([^`]+)`", line)
            run.fail(target[1] if target else "")
        self._ended.append(run)
        return run


def _name(test: str) -> str:
    # A doctest's line number moves with every edit above it.
    return re.sub(r" \(line \d+\)| - should panic$", "", test)
