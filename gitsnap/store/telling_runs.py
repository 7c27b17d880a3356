"""The test runs that a verdict rests on. Without them, thinning would turn a failure into a pass."""

from collections.abc import Iterable

from gitsnap.store.records import SWAPPED, Counts, RunScope, TestRunPart
from gitsnap.store.shelf import StoredRecord

_NO_COUNTS = Counts("", 0, 0, 0, 0)


def includes(wide: RunScope, narrow: RunScope) -> bool:
    """Return whether one scope asks for every test that the other does."""
    has_its_targets = not wide.targets or (
        bool(narrow.targets) and all(target.startswith(wide.targets) for target in narrow.targets)
    )
    return wide.suite == narrow.suite and set(wide.filters) <= set(narrow.filters) and has_its_targets


def telling_runs(records: Iterable[StoredRecord]) -> set[str]:
    """Return the ids of the failures that may stand, and of the runs whose outcome was news."""
    runs = {record.id: record.part(TestRunPart) for record in records if record.kind == "test"}
    runs = {run_id: run for run_id, run in runs.items() if not run.empty and run.untied != SWAPPED}
    return {*_unanswered(runs), *_changes(runs)}


def _scopes(run: TestRunPart) -> frozenset[RunScope]:
    return frozenset(run.scopes or [RunScope(" ".join(run.command))])  # the first release stored none


def _unanswered(runs: dict[str, TestRunPart]) -> Iterable[str]:
    unrun: dict[str, set[RunScope]] = {}
    for run_id, run in runs.items():
        asked, size = _scopes(run), (run.counts or _NO_COUNTS).total
        for failed, scopes in unrun.items():
            scopes -= asked
            if size >= (runs[failed].counts or _NO_COUNTS).total:
                scopes -= {scope for scope in scopes if any(includes(own, scope) for own in asked)}
        unrun = {failed: scopes for failed, scopes in unrun.items() if scopes}
        if not run.success:
            unrun[run_id] = set(asked)
    return unrun


def _changes(runs: dict[str, TestRunPart]) -> list[str]:
    """Return the runs that flags compare: each that differs from the last of its command."""
    outcomes: dict[frozenset[RunScope], object] = {}
    changes = []
    for run_id, run in runs.items():
        counts = run.counts or _NO_COUNTS
        outcome = (
            run.success,
            counts.total,
            counts.skipped,
            counts.aborted,
            {*counts.failing},
            {*counts.skipped_names},
        )
        if outcomes.get(_scopes(run)) != outcome:
            changes.append(run_id)
            if not run.success:  # the next run of any other command may be the one that clears it
                outcomes.clear()
            outcomes[_scopes(run)] = outcome
    return changes
