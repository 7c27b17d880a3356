import os
from pathlib import Path

import pytest

from gitsnap.errors import SnapError
from gitsnap.results.coverage import read_coverage
from gitsnap.results.documents import MAX_DOCUMENT
from gitsnap.results.files import read_results

FIXTURES = Path(__file__).parent / "fixtures"
BOMB = '<!DOCTYPE a [<!ENTITY b "c"><!ENTITY d "&b;&b;&b;">]><testsuite name="&d;"/>'


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (tmp_path / "results").write_text(text, encoding="utf-8")
        return str(tmp_path / "results")

    return save


def refusal(read, path):
    with pytest.raises(SnapError) as raised:
        read(path)
    assert raised.value.code == "bad-results"
    assert raised.value.hint
    assert path not in raised.value.message
    return raised.value.message


@pytest.mark.parametrize(
    ("text", "counts"),
    [
        ('{"total": 6, "passed": 3, "failed": 2, "skipped": 1}', ("json", 6, 3, 2, 1)),
        ('\ufeff{"summary": {"passed": 3, "failed": 1, "errors": 1}}', ("json", 5, 3, 2, 0)),
        ('{"stats": {"total": 5, "failed": 1}}', ("json", 5, 4, 1, 0)),
        ('{"total": 5, "passed": 3}', ("json", 5, 3, 2, 0)),
        ('{"total": 5, "passed": 3, "failed": 1}', ("json", 5, 3, 1, 1)),
        ('<testsuite tests="5" failures="1" errors="1" skipped="1"/>', ("junit", 5, 2, 2, 1)),
        (
            '<testsuite xmlns="urn:ci"><testcase name="a"><error/></testcase></testsuite>',
            ("junit", 1, 0, 1, 0),
        ),
        ('{"level": "info"}\n2 passed in 0.01s\n', ("pytest", 2, 2, 0, 0)),
        ("{ starting\n2 passed in 0.01s\n", ("pytest", 2, 2, 0, 0)),
    ],
)
def test_counts(saved, text, counts):
    run = read_results(saved(text))
    assert (run.type, run.total, run.passed, run.failed, run.skipped) == counts


@pytest.mark.parametrize(
    "text",
    [
        "",
        "[]",
        '{"name": "shop", "passed": true}',
        '{"a": 1}\n{"a": 2}\n',
        "[09:15:02] starting",
        "{main} starting",
        "<!doctype html><p>coverage<br>",
        '<?xml version="1.0"?><coverage clover="3.2.0"/>',
        "<testsuites/>",
        '{"total": {"lines": {"total": 0, "covered": 0, "pct": "Unknown"}}}',
    ],
)
def test_other_files_hold_nothing(saved, text):
    assert (read_results(saved(text)), read_coverage(saved(text))) == (None, None)


@pytest.mark.parametrize("read", [read_results, read_coverage])
@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"total": 3, "pass', "malformed JSON"),
        ("{not json", "malformed JSON"),
        ("[" * 200_000 + "]" * 200_000, "JSON nested too deeply"),
        ("<testsuite><testcase>", "malformed XML"),
        ('<?xml version="1.0" encoding="nope"?><testsuite/>', "malformed XML"),
        ("<testsuite>" * 100_000, "XML nested too deeply"),
        (BOMB, "XML that declares entities"),
    ],
    ids=lambda value: value[:25],
)
def test_bad_documents(saved, read, text, cause):
    assert refusal(read, saved(text)).startswith(cause)


@pytest.mark.parametrize(("opening", "kind"), [('{"a": "', "JSON"), ("<testsuite>", "XML")])
def test_oversized_documents(saved, opening, kind):
    path = saved(opening)
    os.truncate(path, MAX_DOCUMENT + 1)
    assert refusal(read_results, path) == f"{kind} larger than 32 MiB"


@pytest.mark.parametrize("count", ["-1", "1.5", "NaN", "1e99", '"3"'])
def test_impossible_counts(saved, count):
    assert refusal(read_results, saved(f'{{"passed": 1, "failed": {count}}}')) == '"failed" is not a count'


def test_names_are_valid_utf8(saved):
    path = saved(r'{"failed": 1, "tests": [{"name": "a\ud800b", "status": "failed"}]}')
    assert read_results(path).failing == ("a?b",)


@pytest.mark.parametrize("read", [read_results, read_coverage])
def test_only_regular_files_are_read(tmp_path, read):
    os.mkfifo(tmp_path / "pipe")
    assert refusal(read, str(tmp_path / "pipe")) == "not a regular file"
    assert refusal(read, str(tmp_path / "absent")).startswith("cannot be read")
    assert refusal(read, str(tmp_path)).startswith("cannot be read")


@pytest.mark.parametrize(
    ("name", "percent"),
    [
        ("coverage-summary.json", 66.67),
        ("cobertura-coverage.xml", 66.67),
        ("lcov.info", 66.67),
        ("clover.xml", 66.67),
        ("jacoco.xml", 66.67),
        ("go-cover.out", 66.67),
        ("coverage-py.json", 86.67),
        ("coverage-py.xml", 86.67),
    ],
)
def test_coverage(name, percent):
    assert read_coverage(str(FIXTURES / name)) == percent
    assert read_results(str(FIXTURES / name)) is None


def test_lcov_adds_up_records_with_and_without_totals(saved):
    text = "SF:a\nDA:1,4\nDA:2,0\nend_of_record\nSF:b\nLF:6\nLH:1\nend_of_record\n"
    assert read_coverage(saved(text)) == 25


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("SF:a\nDA:1,4\n", "lcov data that stops inside a record"),
        ("mode: set\na.go:1.1,2", "a Go profile with a malformed line"),
        ('<report><counter type="LINE" covered="1"/></report>', "line coverage that is not a number"),
        ('<coverage line-rate="most"/>', "line coverage that is not a number"),
        ('<coverage line-rate="80"/>', "line coverage outside 0 to 100%"),
    ],
)
def test_bad_coverage(saved, text, cause):
    assert refusal(read_coverage, saved(text)) == cause
