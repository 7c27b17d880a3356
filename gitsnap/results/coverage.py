"""Line coverage from Istanbul's summary, coverage.py's JSON, Cobertura, Clover, JaCoCo, lcov and Go."""

import re
from typing import Any, BinaryIO

from gitsnap.errors import SnapError
from gitsnap.results.documents import (
    REWRITE_HINT,
    is_json,
    is_xml,
    load_json,
    open_results,
    read_document,
    read_head,
)
from gitsnap.results.parser import COUNT

LONGEST_LCOV_LINE = 1 << 16


def read_coverage(path: str) -> float | None:
    """Return the percentage of lines covered, to two decimals; None for other files or no measured lines."""
    with open_results(path) as file:
        head = read_head(file)
        if is_xml(head):
            return _xml_totals(file)
        if is_json(head):
            return _json_totals(load_json(file))
        if head.startswith(("TN:", "SF:")):
            return _lcov(file)
        if re.match(r"mode: (?:set|count|atomic)\s", head):
            return _go_profile(file)
        return None


def _json_totals(report: dict[str, Any]) -> float | None:
    match report:
        case {"total": {"lines": {"covered": covered, "total": lines}}}:
            return _percentage(covered, lines)
        # coverage.py's own percentage includes branches.
        case {"totals": {"covered_lines": covered, "num_statements": lines}}:
            return _percentage(covered, lines)
        case {"total": {"lines": {"pct": percent}}} | {"totals": {"percent_covered": percent}}:
            return _percentage(percent, 100)
    return None


def _xml_totals(file: BinaryIO) -> float | None:
    from gitsnap.results.safe_xml import load_xml  # loads the XML parsers

    root = load_xml(file)
    if root.tag == "report" and (jacoco := root.find("counter[@type='LINE']")) is not None:
        covered, missed = jacoco.get("covered", ""), jacoco.get("missed", "")
        counted = re.fullmatch(f"{COUNT} {COUNT}", f"{covered} {missed}")
        return _percentage(covered, int(covered) + int(missed) if counted else None)
    if root.tag == "coverage" and (clover := root.find("project/metrics")) is not None:
        return _percentage(clover.get("coveredstatements"), clover.get("statements"))
    if root.tag != "coverage" or "line-rate" not in root.attrib:
        return None
    if "lines-covered" in root.attrib and "lines-valid" in root.attrib:
        return _percentage(root.get("lines-covered"), root.get("lines-valid"))
    return _percentage(root.get("line-rate"), 1)


def _lcov(file: BinaryIO) -> float | None:
    counter = re.compile(rb"(LF|LH):(\d{1,9})\s*$|DA:\d+,(-?\d)")
    covered = lines = 0
    listed = hit = 0
    declared: dict[bytes, int] = {}
    while line := file.readline(LONGEST_LCOV_LINE):
        if found := counter.match(line):
            if found[1]:
                declared[found[1]] = int(found[2])
            else:
                listed += 1
                hit += int(found[3]) > 0
        elif line.startswith(b"end_of_record"):
            covered += declared.get(b"LH", hit)
            lines += declared.get(b"LF", listed)
            listed, hit, declared = 0, 0, {}
    if listed or declared:
        raise SnapError("bad-results", "lcov data that stops inside a record", REWRITE_HINT)
    return _percentage(covered, lines)


def _go_profile(file: BinaryIO) -> float | None:
    """Return the share of statements. With -coverpkg, each package's tests list every block again."""
    statements: dict[bytes, int] = {}
    covered: set[bytes] = set()
    for line in read_document(file, "a Go profile").splitlines():
        if block := re.fullmatch(rb"(.+) (\d{1,9}) (\d+)", line):
            statements[block[1]] = int(block[2])
            if block[3] != b"0":
                covered.add(block[1])
        elif line.strip() and not line.startswith(b"mode: "):
            raise SnapError("bad-results", "a Go profile with a malformed line", REWRITE_HINT)
    return _percentage(sum(statements[block] for block in covered), sum(statements.values()))


def _percentage(covered: Any, lines: Any) -> float | None:
    try:
        if float(lines) == 0:
            return None
        share = float(covered) / float(lines)
    except (TypeError, ValueError, OverflowError) as error:
        raise SnapError("bad-results", "line coverage that is not a number", REWRITE_HINT) from error
    if not 0 <= share <= 1:
        raise SnapError("bad-results", "line coverage outside 0 to 100%", REWRITE_HINT)
    return round(100 * share, 2)
