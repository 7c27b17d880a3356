"""Recording a test run against the tree that it tested."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from gitsnap.capture.scanner import Scanner
from gitsnap.git.trees import TreeView
from gitsnap.repo.repo import Repo
from gitsnap.sessions.redaction import shared_command, shared_script, without_folders
from gitsnap.sessions.scopes import scopes_of
from gitsnap.sessions.scripts import may_succeed_regardless
from gitsnap.sessions.snapshots import add_snapshot, recording
from gitsnap.sessions.states import present_state, unrecorded_paths
from gitsnap.sessions.tested_tree import Watched, tied_to_tree
from gitsnap.store.records import Annex, Counts, TestRunPart
from gitsnap.store.session import StoredSession
from gitsnap.store.write import Write

if TYPE_CHECKING:
    from gitsnap.model.testing import TestSummary

_MAX_WORD = 1000
_MAX_WORDS = 200
OUTPUT_TAIL = 2000
_NOTHING_RAN = (
    r"(?im)no tests (?:ran|found|to run)|no test files|^ran 0 tests|^running 0 tests|^=* ?\d+ deselected in"
    r"|: no module named \w+$|missing script|no rule to make target .(?:test|check)"
)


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


class Observed(NamedTuple):
    """What was seen of a shell's tests. `runner` is what may be shared of its `script`."""

    script: str
    runner: str
    folder: str
    output: str
    summary: TestSummary | None
    exit_code: int | None
    seen: Watched | None


def described(repo: Repo, run: TestRunPart, script: str, folder: str, output: str) -> TestRunPart:
    """Return the run with what it was asked for, and whether the end of its output says that nothing ran."""
    environment = repo.environment.variables if run.source == "command" else {}  # a hook's is not the shell's
    scopes = scopes_of(repo, run.tree, repo.relative(os.path.realpath(folder)) or "", script, environment)
    if run.success and not run.counts and may_succeed_regardless(script):  # so it answers no failure
        scopes = tuple(scope._replace(suite=f"{scope.suite}-") for scope in scopes)
    said_so = run.exit_code in (126, 127) or re.search(_NOTHING_RAN, output[-OUTPUT_TAIL:])
    return run._replace(scopes=scopes, empty=bool(said_so and not (run.counts and run.counts.total)))


def record_observed_run(session: StoredSession, scanner: Scanner, observed: Observed) -> None:
    """Record a run that an agent's shell has just finished, against the present tree."""
    repo, code = session.repo, observed.exit_code
    with recording(session, scanner) as (write, state):
        snapshot = add_snapshot(write, state, "checkpoint")
        counts = counts_of(repo.root, observed.summary)
        success = not code and (counts.clean if counts else code == 0)
        run = TestRunPart(
            snapshot, state.tree, "hook", success, (observed.runner,), exit_code=code, counts=counts
        )
        run = described(repo, run, observed.script, observed.folder, observed.output)
        run = tied_to_tree(repo, run, observed.script, observed.folder, observed.seen)
        # Looks also see ignored files, which are no part of the tree and whose names are private.
        hidden = unrecorded_paths(repo.shared.objects, run.edited_after, present_state(state))
        run = run._replace(edited_after=tuple(path for path in run.edited_after if path not in hidden))
        add_test_run(write, run, [observed.script])
