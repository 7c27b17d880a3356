"""The text output of Python's unittest."""

import re

from gitsnap.results.parser import COUNT, LineParser
from gitsnap.results.tally import Tally


class Unittest(LineParser):
    starts = (
        *("FAIL: ", "ERROR: ", "UNEXPECTED SUCCESS: ", r"Ran \d+ test", r"OK\b", r"FAILED \("),
        r"test\w{0,200} \([\w.]{1,300}\) \.\.\. (?:ok|skipped|expected failure)",
    )

    def __init__(self) -> None:
        self._begin()

    def _begin(self) -> None:
        self._run = Tally("unittest")
        self._ran: int | None = None
        self._last_failure = ""
        self._repeats = 0
        self._fixture_errors = 0

    def read(self, line: str, indent: int) -> Tally | None:
        if failure := re.match(r"[A-Z ]+: (\w+) \(([\w.]+)\)", line):
            self._read_failure(failure[1], failure[2])
        elif listed := re.match(r"(\w+) \(([\w.]+)\) \.\.\. (ok)?", line):
            (self._run.passing if listed[3] else self._run.skipped_names).add(_name(listed[1], listed[2]))
        elif ran := re.fullmatch(rf"Ran ({COUNT}) tests? in [\d.]+s", line):
            self._ran = int(ran[1])
        elif self._ran is not None and re.fullmatch(r"OK|(?:OK|FAILED) \([a-z0-9=, ]+\)", line):
            pairs = re.findall(rf"(?:\(|, )([a-z ]+)=({COUNT})", line)
            return self._end(self._ran, {word: int(count) for word, count in pairs})
        return None

    def _read_failure(self, method: str, place: str) -> None:
        test = _name(method, place)
        if test == self._last_failure:
            self._repeats += 1  # each failing subtest is reported, but "Ran" counts their test once
        elif method in ("setUpClass", "tearDownClass", "setUpModule", "tearDownModule"):
            self._fixture_errors += 1  # not among those that ran
        self._last_failure = test
        self._run.name(test)

    def _end(self, ran: int, counts: dict[str, int]) -> Tally:
        run = self._run
        reported = sum(counts.get(word, 0) for word in ("failures", "errors", "unexpected successes"))
        run.failed = max(reported - self._repeats, 1) if reported else 0
        run.skipped = counts.get("skipped", 0) + counts.get("expected failures", 0)
        run.passed = max(ran - max(run.failed - self._fixture_errors, 0) - run.skipped, 0)
        self._begin()
        return run


def _name(method: str, place: str) -> str:
    # Python 3.11 began to repeat the method inside the brackets.
    return place if place.endswith(f".{method}") else f"{place}.{method}"
