"""Output of the real runners, as printed and as terminals and CI services change it."""

import re
from pathlib import Path

import pytest

from gitsnap.results.coverage import read_coverage
from gitsnap.results.files import read_results
from gitsnap.results.logs import LogReader

FIXTURES = Path(__file__).parent / "fixtures"
VITEST = ["cart.test.mjs > cart > rounds", "cart.test.mjs > cart > tax > café rate"]
JEST = [name.replace(".mjs", ".js").replace(">", "\u203a") for name in VITEST]
MOCHA = ["cart rounds", "cart tax café rate"]
INNERMOST = ["rounds", "café rate"]
PYTEST = ["test_cart.py::test_rounds[a - b]", "test_cart.py::test_stored"]
UNITTEST = ["cases.Cart.test_rounds", "cases.Cart.test_stored"]
GO = ["shop/cart.TestRounds", "shop/cart.TestTax", "shop/cart.TestTax/high"]

# type, passed, failed, skipped, failing
RUNS = {
    "cargo-broken.log": ("cargo", 0, 1, 0, ["cart"]),
    "cargo-fail.log": ("cargo", 3, 1, 1, ["rounds"]),
    "cargo-pass.log": ("cargo", 4, 0, 1, []),
    "cargo-quiet-pass.log": ("cargo", 4, 0, 1, []),
    "cargo-quiet.log": ("cargo", 3, 1, 1, ["rounds"]),
    "cargo-stopped.log": ("cargo", 2, 1, 1, ["rounds"]),
    "ctest-fail.log": ("ctest", 1, 2, 2, ["rounds", "missing"]),
    "ctest-junit.xml": ("junit", 1, 2, 2, ["rounds", "missing"]),
    "ctest-pass.log": ("ctest", 1, 0, 0, []),
    "go-broken.log": ("go", 2, 1, 0, ["shop/broken"]),
    "go-fail.log": ("go", 1, 3, 0, GO),
    "go-json-broken.log": ("go", 2, 1, 0, ["shop/broken"]),
    "go-json.log": ("go", 4, 3, 1, GO),
    "go-pass.log": ("go", 1, 0, 0, []),
    "go-verbose.log": ("go", 4, 3, 1, GO),
    "jest-broken.json": ("jest", 2, 1, 0, ["broken.test.js"]),
    "jest-broken.log": ("jest", 2, 1, 0, ["broken.test.js"]),
    "jest-fail.log": ("jest", 2, 2, 2, JEST),
    "jest-json.log": ("jest", 2, 2, 2, JEST),
    "jest-pass.log": ("jest", 2, 0, 0, []),
    "jest-verbose.log": ("jest", 2, 2, 2, JEST),
    "jest.json": ("jest", 2, 2, 2, JEST),
    "mocha-dot.log": ("mocha", 2, 2, 2, MOCHA),
    "mocha-fail.log": ("mocha", 2, 2, 2, MOCHA),
    "mocha-junit.xml": ("junit", 2, 2, 2, ["cart.rounds", "cart tax.café rate"]),
    "mocha-pass.log": ("mocha", 2, 0, 0, []),
    "mocha-tap.log": ("tap", 2, 2, 2, MOCHA),
    "mocha.json": ("mocha", 2, 2, 2, MOCHA),
    "node-broken.log": ("node", 2, 1, 0, ["/shop/n/broken.js"]),
    "node-junit.xml": ("junit", 2, 2, 2, ["test.rounds", "test.café rate"]),
    "node-pass.log": ("node", 2, 0, 0, []),
    "node-spec.log": ("node", 2, 2, 2, INNERMOST),
    "node-tap.log": ("node", 2, 2, 2, INNERMOST),
    "prove-dies.log": ("tap", 3, 1, 0, ["t/dies.t"]),
    "prove-fail.log": ("tap", 5, 1, 1, ["t/cart.t"]),
    "prove-pass.log": ("tap", 2, 0, 0, []),
    "prove-verbose.log": ("tap", 5, 1, 1, ["t/cart.t"]),
    "pytest-broken.log": ("pytest", 0, 1, 0, ["test_broken.py"]),
    "pytest-collect.log": None,
    "pytest-fail.log": ("pytest", 2, 2, 2, PYTEST),
    "pytest-junit.xml": ("junit", 2, 2, 2, ["test_cart.test_rounds[a - b]", "test_cart.test_stored"]),
    "pytest-none.log": None,
    "pytest-pass.log": ("pytest", 2, 0, 0, []),
    "pytest-quiet.log": ("pytest", 2, 2, 2, PYTEST),
    "pytest-subtests.log": ("pytest", 2, 3, 0, ["cases.py::Sub::test_many"]),
    "pytest-verbose.log": ("pytest", 2, 2, 2, ["test_stored", "test_rounds[a - b]"]),
    "tap-dies.log": ("tap", 1, 2, 0, []),
    "tap-fail.log": ("tap", 2, 1, 2, ["rounds"]),
    "tap-pass.log": ("tap", 2, 0, 0, []),
    "tap-tape.log": ("tap", 1, 1, 1, ["rounds"]),
    "unittest-broken.log": ("unittest", 0, 1, 0, ["unittest.loader._FailedTest.test_broken"]),
    "unittest-fail.log": ("unittest", 2, 2, 2, UNITTEST),
    "unittest-pass.log": ("unittest", 1, 0, 0, []),
    "unittest-subtests.log": ("unittest", 1, 1, 0, ["cases.Sub.test_many"]),
    "unittest-verbose.log": ("unittest", 2, 2, 2, UNITTEST),
    "vitest-broken.log": ("vitest", 2, 1, 0, ["broken.test.mjs"]),
    "vitest-fail.log": ("vitest", 2, 2, 2, VITEST),
    "vitest-junit.xml": ("junit", 2, 2, 2, [name.replace(" > ", ".", 1) for name in VITEST]),
    "vitest-onlybroken.log": ("vitest", 0, 1, 0, ["broken.test.mjs"]),
    "vitest-pass.log": ("vitest", 2, 0, 0, []),
    "vitest-tap.log": ("tap", 2, 2, 2, INNERMOST),
    "vitest-verbose.log": ("vitest", 2, 2, 2, VITEST),
    "vitest.json": ("vitest", 2, 2, 2, VITEST),
}
PRINTED = [name for name in RUNS if not name.endswith(".xml")]
PREFIXES = [
    b"2026-03-01T09:15:02.1234567Z ",
    b"[2026-03-01T09:15:02.123Z] ",
    b"[09:15:02] ",
    b"{09:15:02} ",
    b"09:15:02  ",
    b"2026-03-01 09:15:02,123 ",
    b"2026-03-01T09:15:02.123456Z 01O ",
    b"Mar  1 09:15:02 ",
    b"build\tRun tests\t2026-03-01T09:15:02.1234567Z ",
]


def printed(name):
    return (FIXTURES / name).read_bytes()


def read(*chunks):
    reader = LogReader()
    for chunk in chunks:
        reader.feed(chunk)
    return reader.finish()


def facts(run):
    return run and (run.type, run.passed, run.failed, run.skipped, sorted(run.failing))


def expected(name):
    return RUNS[name] and (*RUNS[name][:4], sorted(RUNS[name][4]))


@pytest.mark.parametrize("name", RUNS)
def test_file(name):
    assert facts(read_results(str(FIXTURES / name))) == expected(name)
    assert read_coverage(str(FIXTURES / name)) is None


@pytest.mark.parametrize("name", PRINTED)
def test_windows_output_arriving_byte_by_byte(name):
    output = b"\xef\xbb\xbf" + printed(name).replace(b"\n", b"\r\n")
    assert facts(read(*(bytes([byte]) for byte in output))) == expected(name)


@pytest.mark.parametrize("name", PRINTED)
def test_timestamps(name, tmp_path):
    log = tmp_path / "ci.log"
    for prefix in PREFIXES:
        log.write_bytes(b"".join(prefix + line for line in printed(name).splitlines(keepends=True)))
        assert facts(read_results(str(log))) == expected(name), prefix


@pytest.mark.parametrize("last", [name for name in PRINTED if RUNS[name]])
def test_the_last_run_counts_whatever_failed_before(last):
    for first in PRINTED:
        if RUNS[first] and RUNS[first][2] and not first.startswith("go-json"):
            output = b"\n$ make test\n".join((printed(first), printed(last)))
            assert facts(read(output)) == expected(last), first


def test_go_json_rerun_begins_where_a_package_repeats():
    failing = printed("go-json.log")
    run = read(failing, failing.replace(b'"fail"', b'"pass"'))
    assert (run.total, run.failed, run.failing) == (8, 0, ())


@pytest.mark.parametrize("name", ["jest-fail.log", "pytest-fail.log", "prove-fail.log", "cargo-fail.log"])
def test_the_tail_of_a_failing_run_still_fails(name):
    lines = printed(name).splitlines(keepends=True)
    summary = next(
        n for n, line in enumerate(lines) if re.match(rb"Tests:|=+ 1 f|Files=|test result: F", line)
    )
    assert read(*lines[summary:]).failed


@pytest.mark.parametrize("first", [name for name in PRINTED if RUNS[name] and not RUNS[name][2]])
def test_an_earlier_pass_hides_no_failure(first):
    for last in PRINTED:
        if RUNS[last] and RUNS[last][2] and not last.startswith("go-json"):
            assert facts(read(printed(first), b"\n", printed(last)))[2::2] == expected(last)[2::2], last
