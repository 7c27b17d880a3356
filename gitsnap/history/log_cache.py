"""The rows of the last `log`, which hold for as long as no record changes."""

from __future__ import annotations

import os
from collections.abc import Container, Mapping, Sequence
from datetime import datetime
from typing import Any

from gitsnap.git.churn import Pair
from gitsnap.git.refs import list_refs
from gitsnap.model.base import Result, moment
from gitsnap.model.log import FileChurn, LogRow
from gitsnap.model.records import TestRun
from gitsnap.model.testing import TestSummary
from gitsnap.model.verdict import Flag, Verdict
from gitsnap.repo.cache import Cache, packed, unpacked
from gitsnap.repo.repo import Repo
from gitsnap.store.names import REF_PREFIX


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
    """Make it before reading the records: a write in between then only leaves it stale.

    It is saved when its block ends. Each row stays packed until it is wanted, since a search wants few.
    """

    def __init__(self, repo: Repo, cache: Cache) -> None:
        refs = [list_refs(store.git, REF_PREFIX) for store in (repo.shared, repo.private) if store.exists]
        # An upgrade writes every file anew, and may judge the same records differently.
        self._key = ascii((os.stat(__file__).st_mtime_ns, refs, repo.settings.fingerprint()))
        self._cache, self._data = cache, dict(cache.old)
        if self._data.get("key") != self._key:
            self._data.update(key=self._key, choice=None, session=None)

    def __enter__(self) -> LogCache:
        return self

    def __exit__(self, error: object, *_: object) -> None:
        if not error:
            self._cache.save(self._data)

    def choice(self, grounds: str) -> tuple[str, bool] | None:
        """Return the session that was chosen on these grounds, and whether it was open alone."""
        choice = self._data["choice"]
        return choice[1:] if choice and choice[0] == grounds else None

    def keep_choice(self, grounds: str, session: str, *, alone: bool) -> None:
        self._data["choice"] = (grounds, session, alone)

    def holds(self, session: str) -> bool:
        return bool(self._data["session"] == session)

    def pairs(self) -> Sequence[Pair]:
        return tuple(self._data["pairs"])

    def rows(self, pairs: Container[Pair] | None) -> list[LogRow]:
        """Return the rows between these trees, or all. Ask only if it `holds`."""
        rows = zip(self._data["pairs"], self._data["packed rows"], strict=True)
        return [_row(unpacked(row)) for pair, row in rows if pairs is None or pair in pairs]

    def changes(self) -> Sequence[tuple[Pair, Any]]:
        """Return the line counts between trees, which stay true when the rows do not."""
        return unpacked(self._data["counts"]) if "counts" in self._data else ()

    def prompts(self) -> dict[str, str]:
        """Return the finished turns' prompts by id, which stay true as well."""
        return unpacked(self._data["prompts"]) if "prompts" in self._data else {}

    def keep(self, session: str, rows: list[LogRow], changes: Mapping[Pair, list[FileChurn]]) -> None:
        finished = [row for row in rows if not row.open]  # an open row ends at the work tree
        self._data = {name: self._data[name] for name in ("key", "choice")} | {
            "session": session if len(finished) == len(rows) else None,
            "pairs": tuple(row.trees for row in finished),
            "packed rows": tuple(packed(row, _plain) for row in finished),
            "counts": packed(tuple(changes.items())),
            "prompts": packed({row.id: row.prompt for row in finished if row.prompt}),
        }
