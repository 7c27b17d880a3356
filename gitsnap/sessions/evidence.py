"""Recording a test run against the tree that it tested."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from gitsnap.capture.scanner import Scanner
from gitsnap.git.trees import TreeView
from gitsnap.sessions.redaction import shared_command, shared_script, without_folders
from gitsnap.sessions.snapshots import add_snapshot, recording
from gitsnap.store.records import Annex, Counts, TestRunPart
from gitsnap.store.session import StoredSession
from gitsnap.store.write import Write

if TYPE_CHECKING:
    from gitsnap.model.testing import TestSummary

_MAX_WORD = 1000
_MAX_WORDS = 200


def _test_name(root: str, name: str) -> str:
    return without_folders(name.replace(f"{root}/", ""))


def counts_of(root: str, summary: TestSummary | None) -> Counts | None:
    if summary is None:
        return None
    numbers = (min(n, 1 << 53) for n in (summary.total, summary.passed, summary.failed, summary.skipped))
    total, passed, failed, skipped = numbers
    counts = Counts(summary.type, total, passed, failed, skipped, summary.failing, summary.aborted)
    named = counts._replace(passing=summary.passing, skipped_names=summary.skipped_names)
    return named.renamed(lambda name: _test_name(root, name))


def _bounded(command: Sequence[str]) -> tuple[str, ...]:
    return tuple(word[:_MAX_WORD] for word in command[:_MAX_WORDS])


def add_test_run(write: Write, run: TestRunPart, command: Sequence[str] = ()) -> str:
    """Of the run's own command, only what is known to be harmless is shared. `command` stays private."""
    typed = _bounded(command)
    root, tested = write.repo.root, TreeView(write.repo.shared.objects, run.tree)
    words = [word.replace(f"{root}/", "") for word in _bounded(run.command)]
    shared = (shared_script(words[0], tested),) if run.source == "hook" else shared_command(words, tested)
    stamp = write.stamp("test", automatic=run.source == "hook")
    write.add("log", stamp, run._replace(command=shared))
    write.annex(stamp, Annex(command=() if shared == typed else typed))
    write.update(test=stamp.id)
    return stamp.id


def record_observed_run(
    session: StoredSession,
    scanner: Scanner,
    command: str,
    runner: str,
    summary: TestSummary,
    exit_code: int | None,
) -> None:
    """A run that an agent's shell has just finished, so the present tree is the tested one."""
    with recording(session, scanner) as (write, state):
        snapshot = add_snapshot(write, state, "checkpoint")
        counts = counts_of(session.repo.root, summary)
        success = not summary.failed and not summary.aborted and not exit_code
        run = TestRunPart(
            snapshot, state.tree, "hook", success, (runner,), exit_code=exit_code, counts=counts
        )
        add_test_run(write, run, [command])
