"""Recording a test run against the tree that it tested."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from gitsnap.sessions.snapshots import add_snapshot, recording
from gitsnap.store.records import Annex, Counts, TestRun
from gitsnap.store.session import StoredSession
from gitsnap.store.write import Write

if TYPE_CHECKING:
    from gitsnap.model.testing import TestSummary

_MAX_WORD = 1000
_MAX_WORDS = 200
# The folders of an absolute path: at the start of a word, in a list, after an option such as -I, or in a URL.
_FOLDERS = r"""(^|[\s'"=,;(<>@]|:(?!//)|(?<!\S)-[A-Za-z]|file://)/(?:[^\s'"/:]+/)*"""
_SECRET_VALUE = (
    r"""(?i)((?:token|secret|passw(?:or)?d|key|credentials?)=|://[^\s:/@]+:(?=[^\s/@]*@))[^\s@]+"""
)


def _relative(root: str, text: str) -> str:
    home = os.path.expanduser("~").rstrip("/")
    text = text.replace(f"{root}/", "")
    return text.replace(f"{home}/", "~/") if home else text


def _for_sharing(root: str, word: str) -> str:
    return re.sub(_SECRET_VALUE, r"\1...", re.sub(_FOLDERS, r"\1.../", _relative(root, word)))


def _test_name(root: str, name: str) -> str:
    """Only what is plainly a file loses its folders: `GET /api/users` is a name."""
    return re.sub(r"(?<!\S)/(?:[^\s/]+/)+(?=[^\s/]+\.\w{1,4}\b)", ".../", _relative(root, name))


def counts_of(root: str, summary: TestSummary | None) -> Counts | None:
    if summary is None:
        return None
    numbers = (min(n, 1 << 53) for n in (summary.total, summary.passed, summary.failed, summary.skipped))
    total, passed, failed, skipped = numbers
    return Counts(
        summary.type, total, passed, failed, skipped, tuple(_test_name(root, n) for n in summary.failing)
    )


def _bounded(command: Sequence[str]) -> tuple[str, ...]:
    return tuple(word[:_MAX_WORD] for word in command[:_MAX_WORDS])


def add_test_run(write: Write, run: TestRun, command: Sequence[str] = ()) -> str:
    """The run's own command is shared, without absolute paths. `command`, as typed, stays private."""
    typed = _bounded(command)
    shared = tuple(_for_sharing(write.workspace.root, word) for word in _bounded(run.command))
    stamp = write.stamp("test", automatic=run.source == "hook")
    write.add("log", stamp, run._replace(command=shared))
    write.annex(stamp, Annex(command=() if shared == typed else typed))
    write.update(test=stamp.id)
    return stamp.id


def record_observed_run(
    session: StoredSession, command: str, runner: str, summary: TestSummary, exit_code: int | None
) -> None:
    """A run that an agent's shell has just finished, so the present tree is the tested one."""
    with recording(session) as (write, state):
        snapshot = add_snapshot(write, state, "checkpoint")
        counts = counts_of(session.workspace.root, summary)
        success = summary.failed == 0 and not exit_code
        run = TestRun(snapshot, state.tree, "hook", success, (runner,), exit_code=exit_code, counts=counts)
        add_test_run(write, run, [command])
