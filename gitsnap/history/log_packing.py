"""A row of `log` as plain data, and back."""

from datetime import datetime
from typing import Any

from gitsnap.model.base import Result, moment
from gitsnap.model.log import FileChurn, LogRow
from gitsnap.model.records import TestRun
from gitsnap.model.testing import TestSummary
from gitsnap.model.verdict import Flag, Verdict


def plain(value: Result | datetime) -> object:
    return vars(value) if isinstance(value, Result) else round(value.timestamp() * 1000)


def _run(fields: dict[str, Any]) -> TestRun:
    summary = fields["summary"] and TestSummary(**fields["summary"])
    inner: dict[str, Any] = {"timestamp": moment(fields["timestamp"]), "summary": summary}
    return TestRun(**fields | inner)


def row_from(fields: dict[str, Any]) -> LogRow:
    inner: dict[str, Any] = {
        "timestamp": moment(fields["timestamp"]),
        "changes": tuple(map(FileChurn._make, fields["changes"])),
        "tests": fields["tests"] and _run(fields["tests"]),
        "verdict": fields["verdict"] and Verdict(**fields["verdict"]),
        "flags": tuple(Flag(**flag) for flag in fields["flags"]),
    }
    return LogRow(**fields | inner)
