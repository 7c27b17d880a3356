"""Gradle's console, which counts a task's tests only if one fails or `testLogging` lists them."""

import re

from gitsnap.results.parser import LineParser, counts_by_word
from gitsnap.results.tally import Tally


class Gradle(LineParser):
    starts = (
        r"\d+ tests? completed, \d",
        r"(?:> Task )?:[\w:-]{1,200}(?: [A-Z-]+)?(?=\n)",
        r"BUILD (?:SUCCESSFUL|FAILED)",
        r"> Process 'Gradle Test Executor \d+' finished with non-zero",
        r"[\w.$]{1,200} > .{1,300} (?:FAILED|PASSED|SKIPPED)(?=\n)",
    )

    def __init__(self) -> None:
        self._run = Tally("gradle")
        self._task = Tally("gradle")
        self._task_name = ""

    def read(self, line: str, indent: int) -> Tally | None:
        run, task = self._run, self._task
        if line.startswith("BUILD"):
            run.aborted |= line.startswith("BUILD FAILED") and not run.failed
            self._run, self._task = Tally("gradle"), Tally("gradle")
            return None
        if line.startswith("> Process"):
            run.aborted = True
            return run
        if name := re.match(r"(?:> Task )?(:\S+)", line):
            if name[1] != self._task_name:
                self._task, self._task_name = Tally("gradle"), name[1]
            return None
        if re.match(r"\d+ tests? completed, ", line):
            counts = counts_by_word(line)
            failed, skipped = counts.get("failed", 0), counts.get("skipped", 0)
            passed = counts.get("tests", counts.get("test", 0)) - failed - skipped
            # The tests that were listed have been counted already.
            unlisted = (passed - task.passed, failed - task.failed, skipped - task.skipped)
            run.add(Tally("gradle", *(max(count, 0) for count in unlisted)))
            self._task = Tally("gradle")
            return run
        test, _, outcome = line.rpartition(" ")
        for tally in (run, task):
            {"PASSED": tally.succeed, "FAILED": tally.fail}.get(outcome, tally.skip)(test)
        return run
