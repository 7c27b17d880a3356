"""Reads a results file of any format, judged by its content."""

from typing import BinaryIO

from gitsnap.errors import SnapError
from gitsnap.model.testing import TestSummary
from gitsnap.results.documents import is_json, is_xml, load_json, open_results, read_head
from gitsnap.results.json_reports import plain_counts, runner_report
from gitsnap.results.logs import BLOCK, LogReader


def read_results(path: str) -> TestSummary | None:
    """Return the sum of the file's test runs, if any. An unusable file raises SnapError without the path."""
    with open_results(path) as file:
        head = read_head(file)
        if is_xml(head):
            return _read_xml(file)
        if is_json(head):
            return _read_json(file)
        return _read_log(file)


def _read_xml(file: BinaryIO) -> TestSummary | None:
    from gitsnap.results.dotnet import dotnet_report  # loads the XML parsers
    from gitsnap.results.junit import junit_report  # loads the XML parsers
    from gitsnap.results.safe_xml import load_xml  # loads the XML parsers

    root = load_xml(file)
    run = junit_report(root) or dotnet_report(root)
    return run.summary() if run else None


def _read_json(file: BinaryIO) -> TestSummary | None:
    try:
        report = load_json(file)
    except SnapError:
        # A log can begin like JSON; the run in it settles the matter.
        if summary := _read_log(file):
            return summary
        raise
    run = runner_report(report) or plain_counts(report)
    return run.summary() if run else None


def _read_log(file: BinaryIO) -> TestSummary | None:
    file.seek(0)
    reader = LogReader()
    while chunk := file.read(BLOCK):
        reader.feed(chunk)
    return reader.finish()
