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
    "bun-broken.log": ("bun", 0, 1, 0, []),
    "bun-colour.log": ("bun", 2, 1, 2, ["cart > rounds"]),
    "bun-fail.log": ("bun", 2, 1, 2, ["cart > rounds"]),
    "bun-pass.log": ("bun", 1, 0, 0, []),
    "deno-fail.log": ("deno", 2, 1, 1, ["rounds"]),
    "deno-pass.log": ("deno", 1, 0, 0, []),
    "dotnet.trx": ("trx", 1, 1, 1, ["Cart.Rounds"]),
    "gradle-fail.log": ("gradle", 1, 1, 1, ["shop.CartTest > rounds"]),
    "gradle-pass.log": None,
    "gradle-verbose.log": ("gradle", 2, 1, 1, ["shop.CartTest > rounds"]),
    "make.log": ("pytest", 3, 1, 0, ["cart/test_cart.py::test_rounds"]),
    "maven-fail.log": ("maven", 2, 1, 1, ["shop.CartTest.rounds"]),
    "maven-pass.log": ("maven", 3, 0, 1, []),
    "minitest-fail.log": ("minitest", 2, 2, 1, ["CartTest#test_rounds", "CartTest#test_stored"]),
    "minitest-pass.log": ("minitest", 1, 0, 0, []),
    "minitest-verbose.log": ("minitest", 2, 2, 1, ["CartTest#test_rounds", "CartTest#test_stored"]),
    "nextest-fail.log": ("nextest", 2, 1, 1, ["cart rounds"]),
    "nextest-pass.log": ("nextest", 1, 0, 3, []),
    "nox.log": ("pytest", 3, 1, 0, ["cart/test_cart.py::test_rounds"]),
    "npm-workspaces.log": ("node", 3, 1, 0, ["rounds"]),
    "nunit2.xml": ("nunit", 1, 2, 1, ["Cart.Rounds", "Cart.Stored"]),
    "nunit3.xml": ("nunit", 1, 1, 1, ["Cart.Rounds"]),
    "nx-static.log": ("node", 3, 1, 0, ["rounds"]),
    "nx-stream.log": ("node", 3, 1, 0, ["rounds"]),
    "phpunit-fail.log": ("phpunit", 2, 2, 1, ["CartTest::testStored", "CartTest::testRounds"]),
    "phpunit-pass.log": ("phpunit", 1, 0, 0, []),
    "phpunit-skip.log": ("phpunit", 1, 0, 1, []),
    "playwright-fail.log": ("playwright", 3, 1, 1, ["cart.spec.js \u203a cart \u203a rounds"]),
    "playwright-pass.log": ("playwright", 1, 0, 0, []),
    "pnpm.log": ("node", 3, 1, 0, ["rounds"]),
    "rspec-broken.log": ("rspec", 0, 1, 0, []),
    "rspec-fail.log": ("rspec", 2, 1, 1, ["cart rounds"]),
    "rspec-pass.log": ("rspec", 1, 0, 0, []),
    "tox.log": ("pytest", 3, 1, 0, ["cart/test_cart.py::test_rounds"]),
    "turbo.log": ("node", 3, 1, 0, ["rounds"]),
    "xunit.xml": ("xunit", 1, 2, 1, ["Cart.Rounds", "Cart"]),
}
STOPPED = (
    *("bun-stopped.log", "maven-stopped.log", "minitest-stopped.log"),
    *("nextest-stopped.log", "phpunit-stopped.log", "playwright-stopped.log"),
    *("pytest-crash.log", "pytest-exit.log", "pytest-exit.xml"),
    *("pytest-internal.log", "pytest-interrupted.log", "pytest-killed.log"),
    *("rspec-stopped.log", "dotnet-stopped.trx"),
)
PRINTED = [name for name in RUNS if not name.endswith((".xml", ".trx"))]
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
    run = read_results(str(FIXTURES / name))
    assert facts(run) == expected(name)
    assert not (run and run.aborted)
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


@pytest.mark.parametrize("name", [name for name in PRINTED if RUNS[name] and name != "cargo-quiet-pass.log"])
def test_a_rerun_replaces_its_suite(name):
    assert facts(read(printed(name), b"\n$ make test\n", printed(name))) == expected(name)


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


@pytest.mark.parametrize("passing", [name for name in PRINTED if RUNS[name] and not RUNS[name][2]])
def test_a_pass_hides_no_later_failure_and_none_of_another_runner(passing):
    for failing in PRINTED:
        if RUNS[failing] and RUNS[failing][2]:
            assert read(printed(passing), b"\n", printed(failing)).failed >= RUNS[failing][2], failing
            if RUNS[failing][0] != RUNS[passing][0]:
                assert read(printed(failing), b"\n", printed(passing)).failed == RUNS[failing][2], failing
