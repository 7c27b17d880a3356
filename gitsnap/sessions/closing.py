"""Taking the post."""

import contextlib
import os
from collections.abc import Sequence

from gitsnap.capture.scanner import Scanner
from gitsnap.errors import SnapError
from gitsnap.git.history import is_uncommitted, log, resolve_commit
from gitsnap.git.rules import ancestors, tracked_paths
from gitsnap.git.trees import differences
from gitsnap.repo.caller import Caller
from gitsnap.repo.repo import Repo
from gitsnap.sessions.detection import Detection, ResultFile, Results
from gitsnap.sessions.evidence import add_test_run
from gitsnap.sessions.hook_backups import share_hook_backups
from gitsnap.sessions.snapshots import add_snapshot, present_history, recording
from gitsnap.sessions.states import comparable, present_state, stored_state
from gitsnap.sessions.turns import close_turn
from gitsnap.store.catalog import load_readable, read_catalog
from gitsnap.store.lookup import current_session
from gitsnap.store.records import Findings, SnapshotPart, TestRunPart
from gitsnap.store.retention import housekeeping, sweep
from gitsnap.store.session import StoredSession


def session_to_close(repo: Repo, caller: Caller) -> StoredSession:
    try:
        return current_session(repo, caller)
    except SnapError as error:
        if error.code not in ("no-session", "session-not-found"):
            raise
        raise SnapError(
            "pre-not-found", f"Pre-snapshot not found: {error.message}", "open a session first: git snap pre"
        ) from None


def post(session: StoredSession, scanner: Scanner, test_files: Sequence[str] = ()) -> StoredSession:
    """Close the session, and tidy up after it."""
    return tidy_up(take_post(session, scanner, test_files))


def take_post(session: StoredSession, scanner: Scanner, test_files: Sequence[str] = ()) -> StoredSession:
    repo = session.repo
    session.require_here()
    pre = session.snapshot(session.header.pre)
    detection = Detection(repo)
    named = detection.named(test_files, pre.stamp.time)
    written = _not_from_git(session, pre.part(SnapshotPart).head, detection.written_since(pre.stamp.time))
    if test_files:
        results = detection.all_of(named)
    else:
        unread_since = _results_unread_since(session) if written else None
        unread = [
            file for file in written if unread_since is not None and file.mtime_ns > unread_since * 10**6
        ]
        results = detection.newest_of(detection.with_new_bytes(unread, set(pre.part(Findings).old_results)))
    coverage = detection.coverage([*named, *written]) if named or written else None

    with recording(session, scanner) as (write, state):
        record_id = add_snapshot(write, state, "post", findings=Findings(coverage, tuple(detection.warnings)))
        close_turn(write, state, record_id)
        write.update(ended=state.time)
        if results:
            ends = comparable(stored_state(session, pre.id), present_state(state))
            edited = _edited_after(repo, results, *(end.tree for end in ends))
            success = results.counts.clean
            run = TestRunPart(
                record_id, state.tree, "file", success, files=results.files, counts=results.counts
            )
            add_test_run(write, run._replace(coverage=coverage, edited_after=edited))
    return write.session


def tidy_up(session: StoredSession) -> StoredSession:
    """Share a closed session's hook backups, and thin old records. It may take long, so hold no lock."""
    repo = session.repo
    with housekeeping(repo, "the hooks' backups stay private"):
        session = share_hook_backups(session)
    sweep(repo)
    return session


def _not_from_git(session: StoredSession, start: str | None, files: list[ResultFile]) -> list[ResultFile]:
    """Drop the result files that came with a pull or a switch: they are new on disk, but no test ran."""
    git = session.repo.git
    head = resolve_commit(git, "HEAD") if files else None
    if not start or not head or head == start:
        return files
    own = {commit.oid for commit in present_history(session, head).commits}
    arrived = {
        path
        for path in {change.path for change in differences(git, start, head)} & {file.name for file in files}
        if log(git, head, most=1, path=path)[0].oid not in own and not is_uncommitted(git, path)
    }
    return [file for file in files if file.name not in arrived]


def _results_unread_since(session: StoredSession) -> int | None:
    """Return when a result file was last read, or None if the session recorded a run itself."""
    own = session.records("log", "test") if session.header.test else []
    if any(record.part(TestRunPart).source != "file" for record in own):
        return None
    headers = read_catalog(session.repo.shared).headers
    children = (load_readable(session.repo, name) for name, h in headers.items() if h.parent == session.uid)
    latest = [record for child in children if child and (record := child.get("log", child.header.test))]
    return max((record.stamp.time for record in (*own, *latest)), default=0)


def _edited_after(repo: Repo, results: Results, old: str, new: str) -> tuple[str, ...]:
    """Return the files that changed after the results were written, which name no tested tree."""

    def changed_at(path: str) -> int:
        for candidate in (path, *ancestors(path), ""):  # a deletion shows in the folder's time
            if os.path.lexists(full := f"{repo.root}/{candidate}"):
                return os.lstat(full).st_ctime_ns
        return 0

    changed = (difference.path for difference in differences(repo.git, old, new))
    paths = {path for path in changed if changed_at(path) > results.written_ns}
    # A file that was edited for the run and then put back differs from neither snapshot.
    for path in tracked_paths(repo.git):
        with contextlib.suppress(OSError):
            if os.lstat(f"{repo.root}/{path}").st_mtime_ns > results.written_ns:
                paths.add(path)
    return tuple(sorted(paths.difference(results.files)))
