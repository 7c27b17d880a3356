import subprocess
import sys
import tracemalloc

import pytest

from gitsnap.results.logs import LogReader


def read(text):
    reader = LogReader()
    reader.feed(text.encode())
    return reader.finish()


@pytest.mark.parametrize(
    "prose",
    [
        "",
        "3 passing cars",
        "3 passing (slowly)",
        "3 passed in the night",
        "All 12 passed, 2 failed",
        "Tests: 3 are planned",
        "ok",
        "ok 1 more thing",
        "not ok to delete this",
        "1..5",
        "Bail out! said the pilot",
        "OK\nFAIL\nFAILED (again)\nResult: FAIL",
        "Ran 5 tests in 0.1s and then went home",
        "# tests 3\n# pass 3",
        "error: could not compile `cart` (lib) due to 1 previous error",
        '{"total": 3, "passed": 3}',
        '{\n  "stats": {\n    "passes": 3\n  }\n}',
    ],
)
def test_prose_is_no_run_and_hides_none(prose):
    assert read(prose) is None
    assert read(f"2 passed in 0.01s\n{prose}").passed == 2


def test_an_echoed_ok_does_not_join_the_tap_after_it():
    assert read("ok\n1..2\nok 1\nok 2\n").total == 2


def test_tap_that_bails_out_fails():
    assert read("ok 1 - connects\nBail out! no database\n").failed == 1


def test_a_crashed_cargo_target_fails():
    run = read("running 2 tests\nerror: test failed, to rerun pass `--test api`\n")
    assert (run.failed, run.failing) == (1, ("--test api",))


def test_unhandled_vitest_errors_fail():
    run = read(" Test Files  1 passed (1)\n      Tests  2 passed (2)\n     Errors  1 error\n")
    assert (run.total, run.passed, run.failed) == (3, 2, 1)


def test_names_are_capped_but_counts_are_not():
    run = read("1..1200\n" + "".join(f"not ok {n} - {n} {'é' * 400}\n" for n in range(1, 1201)))
    assert (run.failed, len(run.failing), max(map(len, run.failing))) == (1200, 1000, 300)


@pytest.mark.parametrize(
    ("opening", "filler"),
    [
        (b"", b"x"),
        (b"", b" "),
        (b'{"numFailedTestSuites":[', b"{},"),
        (b'{"numFailedTestSuites":', b"["),
        (b'  "stats": {\n', b"    " + b"1," * 500 + b"\n"),
        (b"", b"compiling one more file of the project" + b", and more" * 100 + b"\n"),
    ],
    ids=["endless line", "spaces", "wide JSON", "deep JSON", "endless JSON", "build output"],
)
def test_memory_does_not_grow_with_the_log(opening, filler):
    chunk = filler * (1_000_000 // len(filler))
    reader = LogReader()
    tracemalloc.start()
    try:
        reader.feed(opening)
        for _ in range(40):
            reader.feed(chunk)
        reader.feed(b"\n2 passed in 0.01s\n")
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert reader.finish().passed == 2
    assert peak < 32_000_000


def test_reading_a_log_loads_no_document_parser():
    script = "import sys, gitsnap.results.logs as logs; logs.LogReader().finish(); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert {"json", "xml", "defusedxml", "junitparser"}.isdisjoint(loaded.stdout.split())
