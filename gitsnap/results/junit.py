"""JUnit XML."""

import re
from xml.etree.ElementTree import Element

from junitparser import Error, Failure, Skipped, TestCase

from gitsnap.errors import SnapError
from gitsnap.results.documents import REWRITE_HINT
from gitsnap.results.parser import COUNT
from gitsnap.results.tally import Tally


def junit_report(root: Element) -> Tally | None:
    if root.tag not in ("testsuites", "testsuite"):
        return None
    run = Tally("junit")
    # Runners disagree on what a suite's own counts cover, so the cases are counted.
    for element in root.iter("testcase"):
        _count_case(run, element)
    if not run.total:
        for suite in root.findall("testsuite") or [root]:
            run.add(_declared_counts(suite))
    return run


def _count_case(run: Tally, element: Element) -> None:
    case = TestCase.fromelem(element)  # type: ignore[no-untyped-call]
    name = ".".join(filter(None, dict.fromkeys((case.classname, case.name))))
    if element.keys() == ["time"]:  # all that pytest writes of the test in which it was stopped
        run.aborted = True
        return
    outcomes = case.result
    skips = [outcome for outcome in outcomes if isinstance(outcome, Skipped)]
    # Node adds a failure to a failing todo; CTest calls a missing program skipped, yet fails the run.
    is_todo = any(skip.type == "todo" for skip in skips)
    is_missing = any(skip.message == "Unable to find executable" for skip in skips)
    if is_missing or (not is_todo and any(isinstance(outcome, Failure | Error) for outcome in outcomes)):
        run.fail(name)
    elif skips or element.get("status") in ("disabled", "notrun"):
        run.skip(name)
    else:
        run.succeed(name)


def _declared_counts(suite: Element) -> Tally:
    def count(attribute: str) -> int:
        value = suite.get(attribute) or "0"
        if not re.fullmatch(COUNT, value):
            raise SnapError("bad-results", f'"{attribute}" is not a count', REWRITE_HINT)
        return int(value)

    failed, skipped = count("failures") + count("errors"), count("skipped")
    return Tally("junit", max(count("tests") - failed - skipped, 0), failed, skipped)
