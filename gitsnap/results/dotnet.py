"""The XML reports of .NET: Visual Studio's TRX, NUnit 2 and 3, and xUnit.net."""

from xml.etree.ElementTree import Element

from gitsnap.results.tally import Tally

PASSED = ("Passed", "Pass", "Success", "Warning", "PassedButRunAborted")
SKIPPED = ("Skipped", "Skip", "Ignored", "Inconclusive", "NotExecuted", "NotRun")


def dotnet_report(root: Element) -> Tally | None:
    if root.tag == "TestRun":
        return _trx(root)
    if root.tag in ("test-run", "test-results", "test-suite"):
        return _nunit(root)
    return _xunit(root) if root.tag in ("assemblies", "assembly") else None


def _count(run: Tally, name: str, outcome: str | None) -> None:
    """Count a test. An outcome that is not known to be harmless is a failure."""
    (run.succeed if outcome in PASSED else run.skip if outcome in SKIPPED else run.fail)(name)


def _trx(root: Element) -> Tally:
    run = Tally("trx")
    for result in root.iter("UnitTestResult"):
        if result.find("InnerResults/UnitTestResult") is None:  # else it sums up its data rows
            _count(run, result.get("testName", ""), result.get("outcome"))
    for summary in root.iter("ResultSummary"):
        outcome = summary.get("outcome")
        # A crash of the test host fails the run, and none of its tests.
        run.aborted = outcome in ("Aborted", "Timeout") or (outcome in ("Failed", "Error") and not run.failed)
    return run


def _nunit(root: Element) -> Tally:
    run = Tally("nunit")
    for case in root.iter("test-case"):
        # Before NUnit 2.5 there was no `result`.
        old = (
            "NotRun"
            if case.get("executed") == "False"
            else "Success"
            if case.get("success") == "True"
            else ""
        )
        _count(run, case.get("fullname") or case.get("name", ""), case.get("result", old))
    suites = [root, *root.iter("test-suite")]
    broke = any(suite.get("result") in ("Failed", "Failure", "Error") for suite in suites)
    run.aborted = any(suite.get("label") == "Cancelled" for suite in suites) or (broke and not run.failed)
    return run


def _xunit(root: Element) -> Tally:
    run = Tally("xunit")
    for test in root.iter("test"):
        _count(run, test.get("name", ""), test.get("result"))
    for error in root.iterfind(".//errors/error"):  # outside any test, as in a fixture's cleanup
        run.fail(error.get("name") or error.get("type", ""))
    return run
