"""Which result files `post` finds, and which it trusts."""

import pytest

from tests.sessions.test_evidence import junit, write_later


@pytest.mark.parametrize(
    "failing",
    [
        "app/build/test-results/test/TEST-A.xml",
        "libs/shop/cart/target/surefire-reports/TEST-A.xml",
        "target/failsafe-reports/TEST-A.xml",
    ],
)
def test_every_module_counts(repo, session, failing):
    repo.write(".gitignore", "build/\ntarget/\nnode_modules/\n")
    repo.write("pom.xml", "")
    write_later(repo, failing, junit("A", 1))
    write_later(repo, "node_modules/x/target/surefire-reports/TEST-B.xml", junit("B", 5))
    write_later(repo, "target/surefire-reports/TEST-A.xml", junit("A", 0))
    summary = session.post().test_summary
    assert (summary.passed, summary.failed) == (2, 1)


def test_the_newest_trx_of_each_project_counts(repo, session):
    for path, outcome in (
        ("x/TestResults/1", "Failed"),
        ("y/TestResults/1", "Failed"),
        ("x/TestResults/2", "Passed"),
    ):
        write_later(
            repo, f"{path}.trx", f'<TestRun><UnitTestResult testName="t" outcome="{outcome}"/></TestRun>'
        )
    summary = session.post().test_summary
    assert (summary.passed, summary.failed) == (1, 1)


@pytest.mark.parametrize("ignored", ["", "junit.xml"])
def test_a_file_is_fresh_only_if_its_bytes_are_new(repo, snaps, ignored):
    repo.write(".gitignore", ignored)
    repo.write("junit.xml", junit("X", 0))
    session = snaps.pre("same")
    write_later(repo, "junit.xml", junit("X", 0))
    report = session.post()
    assert not report.has_tests and "junit.xml: the same as before the session" in report.warnings[0]
    session = snaps.pre("new")
    write_later(repo, "junit.xml", junit("Y", 0))
    assert session.post().has_tests


def test_an_aborted_run_is_recorded_as_no_pass(repo, session):
    run = session.test(["printf", "2 passed in 0.1s\\nFatal Python error: Aborted\\n"])
    assert not run.success and run.summary.to_json()["aborted"]
    assert "aborted after 2 passed" in repo.snap("report").out
