"""Several runs in one output, and runs that stopped early."""

import pytest

from gitsnap.results.files import read_results
from tests.results.test_runners import FIXTURES, RUNS, STOPPED, facts, printed, read

FAILS = b"FAILED a.py::test_x - no\n1 failed, 1 passed in 0.1s\n"
PASSES = b"2 passed in 0.1s\n"


def session(file, marks, summary):
    start = f"=== test session starts ===\ncollected {len(marks)} items\n"
    return f"{start}{file} {marks}\n=== {summary} in 0.1s ===\n".encode()


@pytest.mark.parametrize(
    ("outputs", "counts"),
    [
        ((FAILS, PASSES), (3, 1)),
        ((FAILS, FAILS.replace(b"a.py", b"b.py")), (2, 2)),
        ((b"+ pytest -q\n", FAILS, b"+ pytest -q\n", PASSES), (2, 0)),
        ((FAILS, b"1 passed in 0.1s\n"), (2, 1)),
        ((FAILS, b"9 passed in 0.1s\n"), (10, 1)),
        ((FAILS, b"a.py::test_x PASSED\n9 passed in 0.1s\n"), (9, 0)),
        ((FAILS, b"b.py::test_y PASSED\nb.py::test_z PASSED\n", PASSES), (3, 1)),
        ((session("a.py", "F", "1 failed"), session("a.py", "..", "2 passed")), (2, 0)),
        ((session("a.py", "F", "1 failed"), session("b.py", ".", "1 passed")), (1, 1)),
        ((printed("go-fail.log"), printed("go-verbose.log")), (4, 3)),
        ((b"make: Entering directory 'a'\n", FAILS, b"make: Entering directory 'b'\n", PASSES), (3, 1)),
        ((printed("tox.log"), b"cart: commands[0]> pytest -q cart\n", PASSES), (4, 0)),
        ((*(b"p%d:test: %s" % (n, PASSES) for n in range(200)), b"p:test: 1 failed in 0.1s\n"), (400, 1)),
        ((FAILS, *[b"1 passed in 0.1s\n"] * 200), (2, 1)),
    ],
)
def test_only_the_same_suite_replaces_a_run(outputs, counts):
    run = read(*outputs)
    assert (run.passed, run.failed, run.aborted) == (*counts, False)


def test_runners_add_up():
    assert facts(read(printed("rspec-fail.log"), PASSES)) == ("pytest+rspec", 4, 1, 1, ["cart rounds"])


@pytest.mark.parametrize("name", STOPPED)
def test_a_run_that_stopped_is_aborted(name):
    assert read_results(str(FIXTURES / name)).aborted
    if name.endswith(".log"):
        assert read(printed(name), printed("mocha-pass.log")).aborted


@pytest.mark.parametrize("name", [name for name in RUNS if name.endswith("-pass.log") and RUNS[name]])
def test_a_crash_after_the_summary_aborts_any_runner(name):
    assert read(printed(name), b"\nSegmentation fault (core dumped)\n").aborted


@pytest.mark.parametrize(
    "ending",
    [
        b"!!!!! _pytest.outcomes.Exit: no db !!!!!\n",
        b"py312: commands[0]> pytest\npy312: exit -9 (0.1 seconds) /shop> pytest\n",
        b"> tax@1.0.0 test\nsh: jest: not found\nnpm error Lifecycle script `test` failed with error:\n",
        b"make: *** [Makefile:3: test] Error 139\n",
    ],
)
def test_a_suite_that_dies_without_counts_fails_the_whole(ending):
    assert read(PASSES, ending).aborted


def test_a_whole_rerun_replaces_an_aborted_run_and_a_narrower_one_does_not():
    stopped = printed("pytest-interrupted.log")
    assert not read(stopped, session("test_s.py", "..", "2 passed")).aborted
    assert read(stopped, session("test_s.py", ".", "1 passed")).aborted


@pytest.mark.parametrize(
    ("text", "counts"),
    [
        (
            """<TestRun><UnitTestResult testName="rows" outcome="Failed"><InnerResults>
            <UnitTestResult testName="1" outcome="Passed"/><UnitTestResult testName="2" outcome="Failed"/>
            </InnerResults></UnitTestResult></TestRun>""",
            (1, 1, 0),
        ),
        (
            """<test-results><test-case name="a" success="True"/><test-case name="b" success="False"/>
            <test-case name="c" executed="False"/></test-results>""",
            (1, 1, 1),
        ),
        ('<test-suite><test-case name="a" result="Failed"/></test-suite>', (0, 1, 0)),
    ],
    ids=["data rows in TRX", "NUnit before 2.5", "one suite of NUnit"],
)
def test_other_shapes_of_dotnet_reports(tmp_path, text, counts):
    (tmp_path / "report").write_text(text)
    run = read_results(str(tmp_path / "report"))
    assert (run.passed, run.failed, run.skipped) == counts


@pytest.mark.parametrize(
    ("name", "passing", "skipped"),
    [
        ("pytest-verbose.log", "test_cart.py::test_adds", "test_cart.py::test_ships"),
        ("unittest-verbose.log", "cases.Cart.test_adds", "cases.Cart.test_ships"),
        ("vitest-verbose.log", "cart.test.mjs > cart > adds", "cart.test.mjs > cart > ships"),
        ("bun-fail.log", "cart > adds", "cart > ships"),
        ("nunit2.xml", "Cart.Adds", "Cart.Ships"),
    ],
)
def test_passing_and_skipped_tests_are_named(name, passing, skipped):
    run = read_results(str(FIXTURES / name))
    assert passing in run.passing and skipped in run.skipped_names


def test_passing_names_are_bounded():
    run = read(b"1..900\n", *(b"ok %d - %d%s\n" % (n, n, b"x" * 200) for n in range(1, 901)))
    assert run.passed == 900 and 0 < len("".join(run.passing)) < 21_000
