"""Recording work in any editor: the steps between one snapshot and the next.

They have a look of their own, so the steps of an agent's turn are the same with a watcher and without.
"""

from collections.abc import Collection

from gitsnap.capture.looks import Look, SeenFile, committed_side
from gitsnap.capture.scanner import Scanner
from gitsnap.git.trees import TreeView
from gitsnap.repo import state_files
from gitsnap.repo.repo import Repo
from gitsnap.sessions.states import SkippedPaths, State, stored_state
from gitsnap.store.names import now_ms
from gitsnap.store.records import Side, StepLog, StepPart
from gitsnap.store.session import StoredSession
from gitsnap.store.steps import OUTSIDE, append_steps, journal_of


class _EditLook(Look):
    """A look that passes over `restless` files. Where the last one is no use, it starts from a snapshot."""

    def __init__(self, repo: Repo, restless: Collection[str]) -> None:
        super().__init__(repo, state_files.EDIT_LOOK)
        self._restless = restless
        self._start: State | None = None
        self._never_looked = self.is_first
        self.follows: str = self._cache.old.get("session", "")

    def start_from(self, state: State) -> None:
        """Take a snapshot for the last look. What is known of the files that it leaves out is kept."""
        self._start, self._skipped, detail = state, SkippedPaths(state.detail.skipped), state.detail
        self._view = TreeView(self._repo.shared.objects, state.tree)
        exact, protected = {row.path: row for row in detail.exact}, self._repo.settings.protected
        known, self._files = self._files, {}
        for path, seen in known.items():
            if self._skipped.covering(path) or (protected(path) and not self._view.file(path)):
                self._files[path] = seen
        for path in (*detail.staged, *detail.unstaged, *detail.untracked):
            if not path.endswith("/") and not self._skipped.covering(path):
                side = committed_side(self._view.file(path))
                if side and (row := exact.get(path)):
                    side = Side(row.mode, state.filtered.get(path) or row.raw or side.oid)
                same = path in known and known[path].side == side
                self._files[path] = known[path] if same else SeenFile(None, side)
        self.is_first, self.head = False, state.head
        self.last_head = state.head
        self.last_inner = self.inner = {inner.path: inner for inner in state.inner}
        self.last_scan_ns = self._scanned_ns = min(self.last_scan_ns or 1 << 63, state.time * 10**6)

    def _look_at(
        self, path: str, started_ns: int, may_be_unlisted: bool, stored: TreeView | None = None
    ) -> None:
        # Nothing says what such a file was before, and it must not be taken for a new one.
        self.is_first = bool(
            self._start
            and path not in self._files
            and (
                self._skipped.covering(path)
                or (self._never_looked and may_be_unlisted and not self._view.file(path))
            )
        )
        if self.is_first or path not in self._restless:
            super()._look_at(path, started_ns, may_be_unlisted, stored)
        elif path not in self._files:  # HEAD may move before it rests
            self._files[path] = SeenFile(None, self.committed(path, last=True))
        self.is_first = False


def record_edits(session: StoredSession, scanner: Scanner, restless: Collection[str] = ()) -> list[str]:
    """Record what has changed since the last such step or snapshot, and return the files that were copied."""
    repo = session.repo
    with repo.tree_lock:
        sighting = scanner.sight()
        with repo.lock:
            session = session.reloaded()
            state, look = stored_state(session, session.header.snapshot), _EditLook(repo, restless)
            key, snapshot_id = f"{session.uid} {state.id}", state.id or ""
            if look.follows != key or not journal_of(repo, session.uid, snapshot_id).exists():
                look.start_from(state)
            look.at_everything(sighting._replace(stored_tree=state.tree))
            repo.private.objects.flush()
            if look.changes:
                step = StepPart(max(now_ms(), state.time + 1), OUTSIDE, "", tuple(look.changes))
                append_steps(repo, session.uid, snapshot_id, StepLog((step,)))
            look.save(key)
    return [change.path for change in look.changes if change.after and change.after.oid]
