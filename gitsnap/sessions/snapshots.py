"""Writing a capture into a session."""

import contextlib
from collections.abc import Callable, Iterator
from typing import NamedTuple

from gitsnap.capture.capture import Capture
from gitsnap.capture.scanner import Scanner
from gitsnap.git.objects import FILE, GITLINK, Objects
from gitsnap.sessions.commits import history_since, opening_history
from gitsnap.sessions.moved_in import moved_before_pre, older_files
from gitsnap.sessions.result_files import present_fingerprints
from gitsnap.store.artifacts import ARTIFACTS, MOST_IN_A_RECORD, packed_artifacts
from gitsnap.store.earlier_commits import EARLIER_COMMITS, split_history
from gitsnap.store.notes import session_line
from gitsnap.store.records import (
    Detail,
    Findings,
    FolderMode,
    History,
    IndexEntry,
    InnerPart,
    SnapshotPart,
    Stamp,
)
from gitsnap.store.retention import sweep, thin_if_due
from gitsnap.store.session import StoredSession
from gitsnap.store.write import Write, writing
from gitsnap.system.disk import private_folders
from gitsnap.system.reading import NotReadable, read_file

TRACKED_ONLY_WARNING = (
    "only files that git tracks are recorded here, because the work tree is a home or git folder"
)
WORKSPACE_WARNING = (
    "this folder is no repository: one session records the repositories below it, and not its other files;"
    " run git snap from this folder"
)
NO_FILES_WARNING = "snapshots hold no files here, because this is a home folder; work in a project's folder"


class TakenSnapshot(NamedTuple):
    session: StoredSession
    id: str
    created: bool


def present_history(session: StoredSession, head: str | None) -> History:
    first = session.get("log", session.header.pre)
    if first is None:
        return opening_history(session.repo)
    last = session.get("log", session.header.snapshot) or first
    start, started = first.part(SnapshotPart).head, first.stamp.time
    return history_since(session.repo, last.part(History), start=start, head=head, started=started)


def add_snapshot(
    write: Write, state: Capture, kind: str, *, message: str = "", findings: Findings | None = None
) -> str:
    """Add a snapshot and return its id. An unlabelled checkpoint of an unchanged state reuses the last."""
    session = write.session
    last = session.get("log", write.header.snapshot)
    known = last.part(History) if last else History()
    # After the post, later commits are no longer the session's, unless the post is taken again.
    closed = write.header.ended is not None and kind != "post"
    history = known if closed else present_history(session, state.head)
    automatic = kind == "checkpoint" and not message
    fingerprint = state.fingerprint()
    if automatic and last and last.part(SnapshotPart).fingerprint == fingerprint and history == known:
        return last.id

    detail = state.detail
    if detail.tracked_only and not (last and last.part(Detail).tracked_only):
        warning = TRACKED_ONLY_WARNING if write.repo.in_repository else NO_FILES_WARNING
        if write.repo.is_workspace:
            warning = WORKSPACE_WARNING
        detail = detail._replace(warnings=(warning, *detail.warnings))
        if write.header.agent:  # nobody reads a hook's snapshot
            write.repo.warn(warning)
    if kind == "pre" and (old_results := present_fingerprints(write.repo)):
        findings = Findings(old_results=old_results)
    log = write.shelf("log")
    is_long = len(detail.artifacts) > MOST_IN_A_RECORD
    artifacts = packed_artifacts(detail.artifacts) if is_long else b""
    is_new = artifacts and (FILE, log.objects.blob_id(artifacts).encode()) not in log.listing.values()
    weight = state.weight + (len(artifacts) if is_new else 0)
    stamp = write.stamp(kind, time=state.time, automatic=automatic, weight=weight)
    if is_long:
        log.put(f"{stamp.id}.{ARTIFACTS}", artifacts)
        detail = detail._replace(artifacts=())
    commit = _stash_shaped(
        log.objects, state, stamp, message or (write.header.message if kind == "pre" else "")
    )
    outer = SnapshotPart(
        commit, state.tree, state.staged_tree, state.head, state.branch, fingerprint, message
    )
    snapshot, inner = _with_inner(write, state, outer, stamp.id)
    newest, earlier = split_history(history) if kind == "checkpoint" else (history, b"")
    if earlier:
        log.put(f"{stamp.id}.{EARLIER_COMMITS}", earlier)
    write.add("log", stamp, snapshot, detail, newest, *([findings] if findings else []))
    raw = [row.raw for row in state.detail.exact if row.raw]
    log.keep_blobs(
        stamp.id, [*raw, *(stage.oid for stage in state.detail.conflicts if stage.mode != GITLINK)]
    )
    log.parents.append(commit)
    exact = (*detail.exact, *(state.inner.detail.exact if state.inner else ()))
    changed = [row.path for row in exact]
    folders = tuple(map(FolderMode._make, private_folders(write.repo.root, changed)))
    private_raw = tuple(_private_raw(write, state))
    ages = (
        older_files(session, changed, last.part(SnapshotPart).head, state)
        if last
        else moved_before_pre(session, changed, state.head, state.time)
    )
    write.annex(
        stamp,
        ages._replace(loop_state=state.private_state, raw=private_raw, private_folders=folders, inner=inner),
    )
    write.update(snapshot=stamp.id, branch=state.branch)
    if kind != "checkpoint":
        write.update(**{kind: stamp.id})
        write.point(kind, commit)
    if history.commits != known.commits:
        for own in set(history.commits) - set(known.commits):
            write.notes.setdefault(own.oid, {}).update([session_line(session.name, write.header)])
    return stamp.id


def _with_inner(
    write: Write, state: Capture, snapshot: SnapshotPart, record_id: str
) -> tuple[SnapshotPart, InnerPart | None]:
    """Return the record's part and the annex's `inner`. There is none while all is as at `pre`."""
    if state.inner is None:
        return snapshot, None
    at_pre = write.session.inner_at_pre
    as_at_pre = at_pre and state.inner == at_pre._replace(tree=state.inner.tree)
    # Nothing can follow from a tree that `pre` has lost.
    if at_pre and as_at_pre and state.join and write.repo.shared.objects.find(at_pre.tree):
        # Any reader can write the tree, but one may come when `.git` is read-only.
        write.repo.afterwards.append(lambda: write.session.inner_part(write.session.snapshot(record_id)))
        return snapshot._replace(inner_as_at_pre=True), None
    tree = state.join() if state.join else state.inner.tree
    if as_at_pre:
        return snapshot._replace(whole_tree=tree), None
    return snapshot, state.inner._replace(tree=tree)


def _stash_shaped(objects: Objects, state: Capture, stamp: Stamp, message: str) -> str:
    seconds = stamp.time // 1000
    head = state.head or objects.add_commit(objects.empty_tree, [], "git snap: no commit yet", 0)
    staged = objects.add_commit(state.staged_tree, [head], "git snap: staged files", seconds)
    detail = state.detail
    counts = {name: len(getattr(detail, name)) for name in ("staged", "unstaged", "untracked", "skipped")}
    summary = ", ".join(f"{count} {name}" for name, count in counts.items() if count) or "clean"
    title = f"git snap: {stamp.kind} {stamp.id}" + (f": {message}" if message else "")
    return objects.add_commit(
        state.tree, [head, staged], f"{title}\n\nOn {state.branch or 'no branch'}: {summary}", seconds
    )


def _private_raw(write: Write, state: Capture) -> Iterator[IndexEntry]:
    """Store filtered files' own bytes. They are read again here, where the lock keeps pruning away."""
    repo = write.repo
    for path, oid in state.filtered.items():
        with contextlib.suppress(NotReadable):
            content = read_file(f"{repo.root}/{path}", repo.settings.max_file_size)
            objects = write.shelf("log", private=True).objects
            if content and objects.blob_id(content.data) == oid:
                yield IndexEntry(path, content.info.st_mode, objects.add_blob(content.data))


@contextlib.contextmanager
def recording(session: StoredSession, scanner: Scanner) -> Iterator[tuple[Write, Capture]]:
    """Yield a write and a capture under the work tree's lock, so snapshots are numbered as seen."""
    repo = session.repo
    session.require_here()
    with repo.tree_lock:
        state = scanner.capture()
        with writing(session) as write:
            yield write, state
    thin_if_due(write)


def checkpoint(
    session: StoredSession,
    scanner: Scanner,
    message: str = "",
    *,
    meanwhile: Callable[[TakenSnapshot], object] = lambda taken: None,
) -> TakenSnapshot:
    """Take a checkpoint. `meanwhile` may be shown it early, while git is still moving the refs."""
    with scanner.by_events(), recording(session, scanner) as (write, state):
        latest = write.header.snapshot
        record_id = add_snapshot(write, state, "checkpoint", message=message)
        created = record_id != latest
        write.meanwhile = lambda: meanwhile(TakenSnapshot(write.written, record_id, created))
    sweep(session.repo)
    return TakenSnapshot(write.session, record_id, created)
