"""Decoded JSON reports: Jest's, Vitest's, Mocha's, and plain counts."""

from typing import Any

from gitsnap.errors import SnapError
from gitsnap.results import jest, vitest
from gitsnap.results.tally import Tally

MAX_COUNT = 10**12
Fields = dict[str, Any]


def runner_report(report: Fields) -> Tally | None:
    if "numTotalTests" in report:
        return _jest_or_vitest(report)
    stats = report.get("stats")
    if isinstance(stats, dict) and {"passes", "failures", "suites"} <= stats.keys():
        run = Tally("mocha", _count(stats, "passes"), _count(stats, "failures"), _count(stats, "pending"))
        run.name_all(_text(test, "fullTitle") for test in _objects(report, "failures"))
        run.passing.add_all(_text(test, "fullTitle") for test in _objects(report, "passes"))
        run.skipped_names.add_all(_text(test, "fullTitle") for test in _objects(report, "pending"))
        return run
    return None


def plain_counts(report: Fields) -> Tally | None:
    for fields in (report, report.get("summary"), report.get("stats")):
        if isinstance(fields, dict) and any(_is_number(fields.get(key)) for key in ("passed", "failed")):
            run = _plain_counts(fields)
            run.aborted = report.get("exitcode") in (
                2,
                3,
            )  # pytest's codes for an interrupt and its own error
            run.name_all(
                _text(test, "nodeid") or _text(test, "name")
                for test in _objects(report, "tests")
                if test.get("outcome", test.get("status")) in ("failed", "error")
            )
            return run
    return None


def _plain_counts(fields: Fields) -> Tally:
    numbers = {key: value for key, value in fields.items() if _is_number(value)}
    run = Tally(
        "json",
        passed=_count(fields, "passed") + _count(numbers, "xpassed"),
        failed=_count(fields, "failed") + _count(numbers, "errors", "error"),
        skipped=_count(numbers, "skipped", "pending", "todo", "ignored", "xfailed"),
    )
    # What the total leaves over belongs to the count that the file leaves out.
    rest = max(_count(fields, "total") - run.total, 0)
    if "passed" not in fields:
        run.passed += rest
    elif "failed" not in fields:
        run.failed += rest
    else:
        run.skipped += rest
    return run


def _jest_or_vitest(report: Fields) -> Tally:
    is_jest = "numRuntimeErrorTestSuites" in report or next(iter(report)) != "numTotalTestSuites"
    separator = jest.SEPARATOR if is_jest else vitest.SEPARATOR
    run = Tally(
        "jest" if is_jest else "vitest",
        passed=_count(report, "numPassedTests"),
        failed=_count(report, "numFailedTests"),
        skipped=_count(report, "numPendingTests", "numTodoTests"),
    )
    run.aborted = report.get("wasInterrupted") is True
    for suite in _objects(report, "testResults"):
        file = jest.file_name(_text(suite, "name"))
        failures = [test for test in _objects(suite, "assertionResults") if test.get("status") == "failed"]
        for test in _objects(suite, "assertionResults"):
            titles = [title for title in _list(test, "ancestorTitles") if isinstance(title, str)]
            parts = [file[:255], *titles, _text(test, "title") or _text(test, "fullName")]
            names = {"failed": run.failing, "passed": run.passing}.get(
                _text(test, "status"), run.skipped_names
            )
            names.add(separator.join(filter(None, parts)))
        if suite.get("status") == "failed" and not failures:  # it did not load
            run.fail(file)
    return run


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _count(fields: Fields, *keys: str) -> int:
    total = 0
    for key in keys:
        value = fields.get(key, 0)
        if not (_is_number(value) and 0 <= value < MAX_COUNT and value == int(value)):
            raise SnapError("bad-results", f'"{key}" is not a count', "write it as a whole number, 0 or more")
        total += int(value)
    return total


def _text(fields: Fields, key: str) -> str:
    value = fields.get(key)
    return value if isinstance(value, str) else ""


def _list(fields: Fields, key: str) -> list[object]:
    value = fields.get(key)
    return value if isinstance(value, list) else []


def _objects(fields: Fields, key: str) -> list[Fields]:
    return [item for item in _list(fields, key) if isinstance(item, dict)]
