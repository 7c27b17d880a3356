"""The text and JSON output of `go test`."""

import re

from gitsnap.results.parser import LineParser
from gitsnap.results.tally import MAX_NAMES, Tally

MAX_PACKAGES = 10_000
MAX_OPEN_PACKAGES = 256
MAX_NAMED_PACKAGES = 32
OUTCOME = r"[ \t]+\S{1,300}[ \t]+(?:\d+\.\d+s|\(cached\)|\[(?:build|setup) failed\])"
# Go writes the keys in this order. A pattern, unlike a JSON parser, also reads an event that was cut.
EVENT = r'"Action":"(\w+)"(?:,"Package":"([^"]*)")?(?:,"Test":"((?:[^"\\]|\\.)*))?'


class Go(LineParser):
    starts = (
        "--- (?:PASS|FAIL|SKIP): ",
        f"ok{OUTCOME}",
        f"FAIL{OUTCOME}",
        r"FAIL(?= *\n)",
        r'\{(?:"Time":"[^"\n]{0,50}",)?"Action":"(?:pass|fail|skip)"',
    )

    def __init__(self) -> None:
        self._begin()
        # Packages interleave in JSON. Text names a package only after its tests, so there the key is "".
        self._open: dict[str, Tally] = {}
        self._unbuilt: set[str] = set()

    def _begin(self) -> None:
        self._run = Tally("go")
        self._finished: dict[str, bool] = {}  # whether each package failed
        self._failed_packages = Tally("go")

    def read(self, line: str, indent: int) -> Tally | None:
        if line.startswith("{"):
            return self._read_event(line)
        if test := re.match(r"--- (\w+): (\S+) \(\d", line):
            self._count("", test[1].lower(), test[2])
        elif line == "FAIL":
            if self._run.failed and "" not in self._open:  # the last word of a failing run
                self._begin()
                self._unbuilt.clear()
        elif package := re.match(r"(ok|FAIL)\s+(\S+)", line):
            if line.endswith("failed]") and len(self._unbuilt) < MAX_PACKAGES:
                self._unbuilt.add(package[2])
            tests = self._open.pop("", Tally("go"))
            if package[1] == "ok" and not tests.total and "[no tests to run]" not in line:
                tests.passed = 1  # without -v, a passing package does not list its tests
                tests.counts_files = True
            if self._finished.get(package[2]) is False:
                # A failing run would have ended in a bare FAIL, so the failures so far belong to this one.
                failures, run = self._failed_packages, self._run
                run.passed, run.skipped = run.passed - failures.passed, run.skipped - failures.skipped
                run.failed, run.aborted = 0, False
                self._begin()
                self._run.add(failures)
                self._run.files.add_all(failures.files)
            return self._finish_package(package[2], tests, failed=package[1] == "FAIL")
        return None

    def _read_event(self, line: str) -> Tally | None:
        event = re.search(EVENT, line)
        if not event:
            return None
        action, package, test = event[1], (event[2] or "")[:300], event[3]
        if test:
            self._count(package, action, re.sub(r"\\(u[0-9a-f]{4}|[\\\"])", _unescape, test))
            return None
        if action == "fail" and package in self._unbuilt:  # already reported as text
            self._unbuilt.remove(package)
            return None
        return self._finish_package(package, self._open.pop(package, Tally("go")), failed=action == "fail")

    def _count(self, package: str, action: str, test: str) -> None:
        if package not in self._open:
            if len(self._open) >= MAX_OPEN_PACKAGES:
                return
            self._open[package] = Tally("go")
        tests = self._open[package]
        if action == "fail":
            names = sum(len(other.failing) for other in self._open.values())
            tests.fail(test if names < MAX_NAMES else "")
        elif action == "pass":
            tests.succeed(test if len(self._open) < MAX_NAMED_PACKAGES else "")
        else:
            tests.skip(test if len(self._open) < MAX_NAMED_PACKAGES else "")
        if self._run.total:
            self._run.aborted = True  # until the package reports

    def _finish_package(self, package: str, tests: Tally, failed: bool) -> Tally:
        self._run.aborted = False
        if package in self._finished:
            self._begin()
        self._run.aborted = bool(self._open)
        self._run.counts_files |= tests.counts_files
        if len(self._finished) < MAX_PACKAGES:
            self._finished[package] = failed
        for tally in (self._run, self._failed_packages) if failed else (self._run,):
            tally.add(tests, prefix=f"{package}.")
            if tests.total or failed:
                tally.files.add(package)
            if failed and not tests.failed:  # it did not build, or it crashed
                tally.fail(package)
        return self._run


def _unescape(escape: re.Match[str]) -> str:
    return chr(int(escape[1][1:], 16)) if escape[1].startswith("u") else escape[1]
