"""The rows of the last `log`, which hold for as long as no record changes."""

import hashlib
from collections.abc import Container
from datetime import datetime
from typing import Any

from gitsnap.git.churn import Pair
from gitsnap.model.base import Result, moment
from gitsnap.model.log import FileChurn, LogRow
from gitsnap.model.records import TestRun
from gitsnap.model.testing import TestSummary
from gitsnap.model.verdict import Flag, Verdict
from gitsnap.repo.cache import Cache
from gitsnap.store.catalog import session_refs
from gitsnap.store.session import StoredSession

_RESULTS = (LogRow, TestRun, TestSummary, Flag, Verdict)
_SHAPE = [list(kind.__annotations__) for kind in _RESULTS]


def _plain(value: Result | datetime) -> object:
    return vars(value) if isinstance(value, Result) else round(value.timestamp() * 1000)


def _run(fields: dict[str, Any]) -> TestRun:
    summary = fields["summary"] and TestSummary(**fields["summary"])
    inner: dict[str, Any] = {"timestamp": moment(fields["timestamp"]), "summary": summary}
    return TestRun(**fields | inner)


def _row(fields: dict[str, Any]) -> LogRow:
    inner: dict[str, Any] = {
        "timestamp": moment(fields["timestamp"]),
        "changes": tuple(map(FileChurn._make, fields["changes"])),
        "tests": fields["tests"] and _run(fields["tests"]),
        "verdict": fields["verdict"] and Verdict(**fields["verdict"]),
        "flags": tuple(Flag(**flag) for flag in fields["flags"]),
    }
    return LogRow(**fields | inner)


class LogCache:
    """Make it before reading the records: a write in between then only leaves it stale."""

    def __init__(self, session: StoredSession, cache: Cache) -> None:
        repo, self._cache = session.repo, cache
        shelves = [shelf.commit for shelf in (*session.shelves.values(), *session.private_shelves.values())]
        basis = (_SHAPE, session.name, shelves, session_refs(repo.shared), repo.settings.fingerprint())
        self._key = hashlib.sha256(ascii(basis).encode()).hexdigest()

    def holds(self) -> bool:
        return self._cache.old.get("key") == self._key

    def pairs(self) -> list[Pair]:
        return [row["trees"] for row in self._cache.old["rows"]]

    def rows(self, pairs: Container[Pair]) -> list[LogRow]:
        """Return the rows between these trees. Ask only if it `holds`."""
        return [_row(row) for row in self._cache.old["rows"] if row["trees"] in pairs]

    def changes(self) -> dict[Pair, list[FileChurn]]:
        """Return the line counts between trees, which stay true when the rows do not."""
        return {pair: list(map(FileChurn._make, files)) for pair, files in self._cache.old.get("changes", ())}

    def prompts(self) -> dict[str, str]:
        """Return the finished turns' prompts by id, which stay true as well."""
        rows = self._cache.old.get("rows", ())
        return {row["id"]: row["prompt"] for row in rows if row["prompt"] and not row["open"]}

    def save(self, rows: list[LogRow], changes: dict[Pair, list[FileChurn]]) -> None:
        key = None if any(row.open for row in rows) else self._key  # an open row ends at the work tree
        self._cache.save({"key": key, "rows": rows, "changes": tuple(changes.items())}, plain=_plain)
