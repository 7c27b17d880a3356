"""The recorded test runs of a session, and what has changed since one."""

from collections.abc import Iterable
from functools import cached_property
from itertools import pairwise

from gitsnap.compare.own_pages import own_pages
from gitsnap.git.objects import Objects
from gitsnap.git.trees import TreeView, differences
from gitsnap.model.records import TestRun
from gitsnap.policy import path_matcher
from gitsnap.sessions.redaction import shared_run
from gitsnap.sessions.runners import runs_no_tests, test_commands
from gitsnap.sessions.scopes import scopes_of
from gitsnap.sessions.scripts import simple_commands
from gitsnap.sessions.states import stored_state, with_changed_skips
from gitsnap.store.catalog import Catalog, load_readable
from gitsnap.store.records import RunScope, Skip, SnapshotPart, TestRunPart
from gitsnap.store.session import StoredSession
from gitsnap.store.shelf import StoredRecord
from gitsnap.store.telling_runs import includes
from gitsnap.store.views import test_view

# Running the tests writes these, so they are no sign that the code has changed since.
_BY_PRODUCTS = (
    *("__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis", ".tox", ".nox"),
    *(".coverage", ".nyc_output", "/coverage", "/htmlcov", ".phpunit.result.cache"),
)


class Run:
    """A recorded test run."""

    def __init__(self, session: StoredSession, record: StoredRecord) -> None:
        self.session = session
        self.record = record
        self.result = record.part(TestRunPart)
        counts = self.result.counts
        self.total = counts.total if counts else 0
        self.failing = counts.failing if counts else ()

    @cached_property
    def view(self) -> TestRun:
        return test_view(self.session, self.record)

    @cached_property
    def shared_view(self) -> TestRun:
        """The run as a push would send it."""
        objects, tree = self.session.repo.shared.objects, self.result.tree
        tested = TreeView(objects, tree if tree and objects.find(tree) else objects.empty_tree)
        return test_view(self.session, self.record, shared_run(self.result, tested))

    @cached_property
    def scopes(self) -> frozenset[RunScope]:
        result = self.result
        if result.source == "file":  # such files are often named after the hour or the iteration
            return frozenset([RunScope(f"file {result.counts.type if result.counts else ''}")])
        # The first release stored none.
        scopes = result.scopes or scopes_of(self.session.repo, result.tree, "", self.view.message)
        return frozenset(scopes or [RunScope(self.view.message)])

    @cached_property
    def is_linter(self) -> bool:
        """Whether its command checks something, but is known to run no test."""
        if self.result.counts:
            return False
        commands = test_commands(simple_commands(self.view.message))
        return bool(commands) and all(map(runs_no_tests, commands))

    def asks_for(self, scope: RunScope) -> bool:
        return any(includes(own, scope) for own in self.scopes)


def children_of(session: StoredSession, catalog: Catalog) -> list[StoredSession]:
    """Return the sessions directly beneath this one, oldest first."""
    names = [name for name, header in reversed(catalog.headers.items()) if header.parent == session.uid]
    return [child for name in names if (child := load_readable(session.repo, name))]


def runs_of(*sessions: StoredSession) -> list[Run]:
    """Return the test runs, oldest first: by number within one session, since clocks get set back."""
    runs = [Run(s, record) for s in sessions if s.header.test for record in s.records("log", "test")]
    several = len({run.session.uid for run in runs}) > 1
    return sorted(runs, key=lambda run: run.record.stamp.time) if several else runs


def run_earlier_in(session: StoredSession, catalog: Catalog, run: Run) -> Run | None:
    """Return the run that came just before another, in a session and its iterations."""
    runs = runs_of(session, *children_of(session, catalog))
    return next((one for one, after in pairwise(runs) if after.record.id == run.record.id), None)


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
    """Return the paths that changed during or since the run, or None if the tested tree is not known."""
    result = run.result
    if result.untied or objects.find(result.tree) is None:
        return None
    tested = run.session.get("log", result.snapshot)
    then = stored_state(run.session, tested.id).as_deep_as(skipped).baseline if tested else None
    paths = {change.path for change in differences(objects.git, then.tree if then else result.tree, tree)}
    if then:
        paths = with_changed_skips(run.session, objects, then, skipped, paths)
    paths.update(result.edited_after)
    if tested and (pages := own_pages(objects, (result.tree, tree), paths)):
        tracked = TreeView(objects, tested.part(SnapshotPart).staged_tree)
        paths -= {path for path in pages if not tracked.file(path)}
    return without_by_products(objects, run, paths)


def skips_changed_since(objects: Objects, run: Run, session: StoredSession, snapshot: str) -> set[str]:
    """Return the skipped paths that changed between the run and a snapshot."""
    tested = run.session.get("log", run.result.snapshot)
    if tested is None or tested.id == snapshot:
        return set()
    skipped = stored_state(session, snapshot).detail.skipped
    then = stored_state(run.session, tested.id).as_deep_as(skipped).baseline
    return with_changed_skips(run.session, objects, then, skipped)


def without_by_products(objects: Objects, run: Run, changed: Iterable[str]) -> tuple[str, ...]:
    """Return the paths that are neither result files nor caches."""
    settings = run.session.repo.settings
    is_output = path_matcher(
        tuple(f"/{pattern}" for pattern in (*settings.test_results, *settings.artifact_dirs))
    )
    paths = {path for path in set(changed) - set(run.result.files) if not is_output(path)}
    caches = set(filter(path_matcher(_BY_PRODUCTS), paths))
    if caches and (tested := run.session.get("log", run.result.snapshot)):
        tracked = TreeView(objects, tested.part(SnapshotPart).staged_tree)
        caches = {path for path in caches if not tracked.file(path)}
    return tuple(sorted(paths - caches))
