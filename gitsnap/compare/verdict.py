"""What the recorded test runs say of a session and of the iterations beneath it."""

from typing import NamedTuple

from gitsnap.errors import SnapError
from gitsnap.git.objects import Objects
from gitsnap.git.trees import TreeView, differences
from gitsnap.model.base import duration_text, moment
from gitsnap.model.report import Iteration, TestEvidence
from gitsnap.policy import path_matcher
from gitsnap.sessions.states import stored_state, whole_tree, with_changed_skips
from gitsnap.store.catalog import Catalog, load_readable
from gitsnap.store.records import Counts, History, Skip, SnapshotPart, TestRunPart
from gitsnap.store.session import StoredSession
from gitsnap.store.shelf import StoredRecord
from gitsnap.store.views import test_view

# Running the tests writes these, so they are no sign that the code has changed since.
_BY_PRODUCTS = ("__pycache__", ".pytest_cache", ".coverage", ".nyc_output", "/coverage", "/htmlcov")


class Run(NamedTuple):
    session: StoredSession
    record: StoredRecord

    @property
    def result(self) -> TestRunPart:
        return self.record.part(TestRunPart)


def children_of(session: StoredSession, catalog: Catalog) -> list[StoredSession]:
    """Return the sessions directly beneath this one, oldest first."""
    names = [name for name, header in reversed(catalog.headers.items()) if header.parent == session.uid]
    return [child for name in names if (child := load_readable(session.repo, name))]


def runs_of(*sessions: StoredSession) -> list[Run]:
    """Return the test runs, oldest first: by number within one session, since clocks get set back."""
    runs = [Run(s, record) for s in sessions if s.header.test for record in s.records("log", "test")]
    several = len({run.session.uid for run in runs}) > 1
    return sorted(runs, key=lambda run: run.record.stamp.time) if several else runs


def run_before(session: StoredSession, catalog: Catalog) -> Run | None:
    """Return the last run of the work tree's previous session that has one."""
    own = session.header
    for name, header in catalog.headers.items():
        if (
            header.test
            and header.worktree == own.worktree
            and header.created < own.created
            and header.uid != own.parent
        ):
            earlier = load_readable(session.repo, name)
            record = earlier.get("log", header.test) if earlier else None
            return Run(earlier, record) if earlier and record else None
    return None


def changed_since(objects: Objects, run: Run, tree: str, skipped: tuple[Skip, ...]) -> tuple[str, ...] | None:
    """Return the paths that changed since the run, or None if the tested tree is no longer stored."""
    result, settings = run.result, run.session.repo.settings
    if objects.find(result.tree) is None:
        return None
    tested = run.session.get("log", result.snapshot)
    then = stored_state(run.session, tested.id).as_deep_as(skipped).baseline if tested else None
    paths = {change.path for change in differences(objects.git, then.tree if then else result.tree, tree)}
    if then:
        paths = with_changed_skips(run.session, objects, then, skipped, paths)
    paths.update(result.edited_after)
    tracked = TreeView(objects, tested.part(SnapshotPart).staged_tree if tested else objects.empty_tree)
    is_output = path_matcher(
        tuple(f"/{pattern}" for pattern in (*settings.test_results, *settings.artifact_dirs))
    )
    is_by_product = path_matcher(_BY_PRODUCTS)
    paths = {path for path in paths - set(result.files) if not is_output(path)}
    return tuple(sorted(path for path in paths if not is_by_product(path) or tracked.file(path)))


def _compared(now: Counts | None, before: Counts | None) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Return the newly failing tests and the fixed. One not named as failing may not have run."""
    if now is None or before is None or now.type != before.type:
        return (), ()
    failing, failed_before = set(now.failing), set(before.failing)
    new = tuple(name for name in now.failing if name not in failed_before)
    fixed = tuple(name for name in before.failing if name not in failing)
    ran_them_all = now.passed + now.failed >= before.passed + before.failed
    named_now, named_before = (bool(counts.failing) or not counts.failed for counts in (now, before))
    return new if named_before else (), fixed if ran_them_all and named_now else ()


def evidence(
    objects: Objects, runs: list[Run], earlier: Run | None, tree: str, skipped: tuple[Skip, ...]
) -> TestEvidence:
    latest = runs[-1]
    previous = runs[-2] if len(runs) > 1 else earlier
    newly_failing, fixed = _compared(latest.result.counts, previous.result.counts if previous else None)
    changed = changed_since(objects, latest, tree, skipped)
    return TestEvidence(
        run=test_view(*latest),
        current=changed == (),
        changed_since=changed or (),
        newly_failing=newly_failing,
        fixed=fixed,
    )


def iterations(children: list[StoredSession], runs: list[Run], earlier: Run | None) -> tuple[Iteration, ...]:
    rows = []
    own_runs = [run for run in runs if all(run.session is not child for child in children)]
    previous = earlier
    for child in children:
        try:
            first, last = child.snapshot(child.header.pre), child.snapshot(child.header.final)
        except SnapError:
            continue
        since = previous.record.stamp.time if previous else 0
        previous = next(
            (r for r in reversed(own_runs) if since < r.record.stamp.time < first.stamp.time), previous
        )
        run = next((run for run in reversed(runs) if run.session is child), None)
        trees = whole_tree(child, first.id), whole_tree(child, last.id)
        elapsed = max(0, last.stamp.time - first.stamp.time)
        rows.append(
            Iteration(
                session=child.name,
                message=child.header.message,
                started_at=moment(first.stamp.time),
                open=child.header.post is None,
                duration=duration_text(elapsed),
                duration_ms=elapsed,
                file_count=len(differences(child.repo.git, *trees)),
                commit_count=len(last.part(History).commits),
                tests=test_view(*run) if run else None,
                broke_tests=run is not None and _broke(run.result, previous.result if previous else None),
            )
        )
        previous = run or previous
    return tuple(rows)


def _broke(now: TestRunPart, before: TestRunPart | None) -> bool:
    if now.success or before is None:  # with no earlier run, they may have been failing all along
        return False
    return before.success or bool(_compared(now.counts, before.counts)[0])
