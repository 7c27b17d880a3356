"""The output of `bun test`."""

import re

from gitsnap.results.parser import COUNT, LineParser
from gitsnap.results.tally import Tally


class Bun(LineParser):
    starts = (
        r"bun test v\d",
        r"(?:\((?:pass|fail|skip|todo)\)|✗|») ",
        r"✓ .{1,300} \[[\d.]+m?s\](?=\n)",
        r"\d+ (?:pass|fail|skip|todo|errors?)(?=\n)",
        r"Ran \d+ tests? across \d",
    )

    def __init__(self) -> None:
        self._run = Tally("bun")
        self._counts: dict[str, int] = {}

    def read(self, line: str, indent: int) -> Tally | None:
        run = self._run
        if line.startswith("bun"):
            self._run, self._counts = Tally("bun"), {}
            return self._run.begin()
        if line.startswith("Ran"):
            counts, self._counts, self._run = self._counts, {}, Tally("bun")
            run.passed = counts.get("pass", 0)
            run.failed = max(counts.get("fail", 0), counts.get("error", 0))
            run.skipped = counts.get("skip", 0) + counts.get("todo", 0)
            run.aborted = not counts
            return run
        if counted := re.fullmatch(rf"({COUNT}) (pass|fail|skip|todo|error)s?", line):
            self._counts[counted[2]] = int(counted[1])
        elif not line[0].isdigit():
            mark, _, test = line.partition(" ")
            names = {"(pass)": run.passing, "✓": run.passing, "(fail)": run.failing, "✗": run.failing}
            names.get(mark, run.skipped_names).add(re.sub(r" \[[\d.]+m?s\]$", "", test))
        return None
