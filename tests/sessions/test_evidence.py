import os
import shlex
import sys
import time

import pytest

from tests.support import refusal

RESULTS = '{"total": 5, "passed": 3, "failed": 1, "skipped": 1}'
SUITE = """\
import pathlib, unittest
class T(unittest.TestCase):
    def test_a(self): self.assertNotIn("bad", pathlib.Path("a").read_text())
    def test_b(self): self.assertNotIn("bad", pathlib.Path("b").read_text())
"""
UNITTEST = [sys.executable, "-m", "unittest", "suite"]


def junit(name, failures):
    cases = (
        '<testcase classname="c" name="ok"/>'
        + f'<testcase classname="{name}" name="no"><failure/></testcase>' * failures
    )
    return f'<testsuite name="{name}">{cases}</testsuite>'


def write_later(repo, name, content):
    time.sleep(0.02)  # file times move in ticks
    repo.write(name, content)


def test_results_older_than_the_session_are_not_found(repo, snaps):
    repo.write("test-results.json", RESULTS)
    report = snaps.pre("S").post().to_json()
    assert (report["hasTests"], report["testSummary"]) == (False, None)


def test_ignored_result_and_coverage_files_count(repo, session):
    repo.write(".gitignore", "test-results.json\ncoverage/\n")
    write_later(repo, "test-results.json", RESULTS)
    repo.write("coverage/lcov.info", "SF:a\nDA:1,1\nDA:2,0\nLF:2\nLH:1\nend_of_record\n")
    report = session.post()
    assert report.to_json()["testSummary"] == {
        "type": "json",
        "total": 5,
        "passed": 3,
        "failed": 1,
        "skipped": 1,
    }
    assert (report.coverage, report.test_evidence.current, report.warnings) == (50.0, True, ())
    assert session.show("post").tests.file == "test-results.json"


def test_a_result_file_is_outdated_by_later_edits(repo, session):
    repo.write("a", "before\n")
    write_later(repo, "test-results.json", RESULTS)
    write_later(repo, "b", "after\n")
    assert session.post().test_evidence.changed_since == ("b",)


def test_the_newest_iteration_log_counts_and_per_class_reports_add_up(repo, snaps):
    session = snaps.pre("logs")
    write_later(repo, ".aiwg/ralph-external/iterations/009/stdout.log", "=== 2 failed in 1.0s ===\n")
    write_later(repo, ".aiwg/ralph-external/iterations/010/stdout.log", "=== 2 passed in 1.0s ===\n")
    assert session.post().test_summary.passed == 2
    session = snaps.pre("maven")
    for name, failures in (("A", 0), ("B", 1)):
        write_later(repo, f"target/surefire-reports/TEST-{name}.xml", junit(name, failures))
    summary = session.post().test_summary
    assert (summary.total, summary.failed) == (3, 1)


def test_named_files_come_before_recorded_runs_and_those_before_patterns(repo, session):
    session.test(["sh", "-c", "echo '=== 7 passed in 1.0s ==='"])
    write_later(repo, "test-results.json", RESULTS)
    assert session.post().test_summary.total == 7
    repo.write("../elsewhere.xml", junit("X", 1))
    run = session.post(tests=["../elsewhere.xml"]).test_evidence.run
    assert (run.summary.total, run.files) == (2, ("elsewhere.xml",))


def test_bad_result_files_are_warnings_and_the_post_is_taken(repo, session):
    write_later(repo, "test-results.json", '{"total": ')
    repo.write("junit.xml", "<testsuite><testcase")
    warnings = repo.snap("post", "--json").json["warnings"]
    assert sorted(warning.split(":")[0] for warning in warnings) == [
        "test results junit.xml",
        "test results test-results.json",
    ]
    assert "missing.xml: No such file" in repo.snap("post", "--tests", "missing.xml").out


def test_the_command_streams_both_outputs_and_passes_its_code_on(repo):
    result = repo.snap("test", "--", "sh", "-c", "echo out; echo err >&2; exit 3", code=3)
    assert result.out == "out\n" and result.err.startswith("err\nRecorded test run")
    report = repo.snap("report", "--json").json
    assert (report["hasTests"], report["testSummary"], report["testEvidence"]["run"]["success"]) == (
        True,
        None,
        False,
    )
    assert repo.snap("test", "--json", "echo", "--help-me").json["exitCode"] == 0
    assert "cannot run no-such-runner" in repo.snap("test", "--", "no-such-runner", code=127).err


def test_the_report_ties_the_result_to_the_tree_and_to_the_run_before(repo, session):
    repo.sh("echo bad > a")
    repo.write("suite.py", SUITE)
    first = session.test(UNITTEST)
    assert (first.exit_code, first.summary.failed, first.summary.passed) == (1, 1, 1)
    repo.sh("echo good > a; echo bad > b")
    session.test(UNITTEST)
    evidence = session.report().test_evidence
    assert evidence.current and "test_b" in evidence.newly_failing[0] and "test_a" in evidence.fixed[0]
    repo.commit("the same tree")
    assert session.report().test_evidence.current
    repo.sh("echo good > b")
    assert session.post().test_evidence.changed_since == ("b",)
    assert "but 1 file changed since: b" in repo.snap("report").out


def test_a_narrower_run_fixes_nothing(repo, session):
    repo.sh("echo bad > a")
    repo.write("suite.py", SUITE)
    session.test(UNITTEST)
    session.test([*UNITTEST[:-1], "suite.T.test_b"])
    assert session.report().test_evidence.fixed == ()


def test_failures_behind_a_pipe_are_no_success(session):
    assert not session.test(["sh", "-c", "echo '=== 1 failed in 1.0s ===' | cat"]).success


def test_shared_records_hold_no_absolute_path(repo, session):
    command = [os.path.realpath("/bin/sh"), "-c", f"ls {repo.path}/d {repo.path.parent}/home"]
    assert session.test(command).command == tuple(command)
    stored = repo.git("cat-file", "--batch-all-objects", "--batch")
    assert str(repo.path.parent) not in stored and command[0] not in stored


def test_a_daemon_that_keeps_the_output_open_does_not_hold_it_up(session):
    assert session.test(["sh", "-c", "sleep 8 & echo started"]).duration_ms < 8000


def test_a_command_must_be_a_list(session):
    refusal("bad-command", session.test, "pytest -q")


def test_paths_and_secrets_in_a_command_stay_private(repo, session):
    words = [
        "P=/srv/ONE/x:/srv/TWO/y",
        "API_TOKEN=HUNTER",
        "true",
        "-I/opt/INC/z",
        "file:///opt/URL/q",
        "db://me:PASS@h/d",
    ]
    session.test(["env", *words])
    session.test(["printf", "1..1\\nnot ok 1 - /%s/t.js\\n", "srv"])
    stored = repo.git("cat-file", "--batch-all-objects", "--batch")
    assert [word for word in ("ONE", "TWO", "HUNTER", "INC", "URL", "PASS", "/srv") if word in stored] == []


@pytest.mark.parametrize(
    ("typed", "shared"),
    [
        ("true --password HUNTER", "true ..."),
        ("true -pHUNTER -q", "true ..."),
        ("true '/srv/my HUNTER files/x'", "true ..."),
        ("sh -c 'echo HUNTER'", "sh ..."),
        ("env DB=HUNTER true", "env ..."),
        ("'../my HUNTER tools/true' -q", "true -q"),
        ("'../my HUNTER tools/HUNTER'", "..."),
        ("true -m pytest -q ./d/c d/ d/HUNTER a", "true -m pytest -q ./d/c d/ ..."),
    ],
)
def test_only_words_known_to_be_harmless_are_shared(repo, session, typed, shared):
    for name in ("true", "HUNTER"):
        repo.write(f"../my HUNTER tools/{name}", "#!/bin/sh\n")
    repo.sh("chmod +x ../my*/*")
    run = session.test(shlex.split(typed))
    assert run.command == tuple(shlex.split(typed))
    assert "HUNTER" not in repo.git("cat-file", "--batch-all-objects", "--batch")
    other = repo.clone("other")
    other.git("fetch", "-q", str(repo.path), "refs/snapshots/*:refs/snapshots/*")
    assert other.snaps.session("S").show(run.id).command == tuple(shared.split())


def test_an_older_failing_report_is_pointed_out(repo, session):
    write_later(repo, "test-results/unit/r.xml", junit("unit", 1))
    write_later(repo, "test-results/e2e/r.xml", junit("e2e", 0))
    assert session.post().warnings == (
        "test results test-results/unit/r.xml: older, with 1 failed; not counted",
    )


def test_an_edit_that_was_put_back_outdates_a_result_file(repo, session):
    repo.write("a", "the fix")
    write_later(repo, "junit.xml", junit("X", 0))
    write_later(repo, "a", "a\n")
    assert session.post().test_evidence.changed_since == ("a",)


def test_a_result_file_that_came_with_a_merge_is_no_run(repo, snaps):
    repo.git("switch", "-qc", "old")
    repo.write("junit.xml", junit("X", 0))
    repo.commit("results")
    repo.git("switch", "-q", "main")
    session = snaps.pre("S")
    repo.sh("sleep 0.02; git merge -q old")
    assert not session.post().has_tests


def test_tracked_code_in_a_folder_called_coverage_counts(repo, session):
    repo.write("coverage/core.py", "1")
    repo.commit("code")
    session.test(["true"])
    repo.sh("echo 2 > coverage/core.py; echo page > coverage/index.html")
    assert session.report().test_evidence.changed_since == ("coverage/core.py",)


def test_a_test_that_is_now_skipped_was_not_fixed(repo, session):
    session.test(["printf", "1..1\\nnot ok 1 - x\\n"])
    assert session.test(["printf", "1..1\\nok 1 - x # SKIP\\n"]).summary.skipped == 1
    assert session.report().test_evidence.fixed == ()


@pytest.mark.parametrize(("ending", "success"), [("test_a.py ", False), ("= no tests ran in 0.01s =", True)])
def test_a_passing_run_does_not_stand_in_for_a_later_one_that_crashed(repo, session, ending, success):
    start = "=== test session starts ===\n"
    repo.sh("sleep 0.05")  # file times lag the clock
    repo.write("run.log", f"{start}=== 1 passed in 0.01s ===\n{start}{ending}")
    report = session.post(tests=["run.log"])
    assert (report.test_evidence.run.success, report.warnings) == (success, ())


def test_a_named_file_with_no_run_says_so_even_if_it_is_old(session):
    assert "test results a: no test run found in it" in session.post(tests=["a"]).warnings
