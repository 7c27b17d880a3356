"""Planning a rewind: files as a snapshot, a backup or the start of an operation has them."""

from __future__ import annotations

from collections.abc import Sequence

from gitsnap.capture.changes import SUBMODULE
from gitsnap.capture.files import TOO_LARGE
from gitsnap.errors import SnapError
from gitsnap.git.trees import differences
from gitsnap.restore.apply import Home, Planner
from gitsnap.restore.choice import require_one_session
from gitsnap.restore.contents import Scene, require_safe
from gitsnap.restore.exact import copies_around
from gitsnap.restore.ignored import UNKNOWN_THEN, unknown_then, warn_of_older_files
from gitsnap.restore.work import Scope, Work, index_entries, scope_of
from gitsnap.sessions.opening import latest_or_new
from gitsnap.sessions.states import Gaps, State, differing_paths, snapshot_id_of, stored_state
from gitsnap.store.catalog import session_refs
from gitsnap.store.lookup import chosen_name, current_session, find_record, named_session
from gitsnap.store.records import Backup
from gitsnap.store.session import StoredSession
from gitsnap.store.shelf import Stored
from gitsnap.store.workspace import Workspace


def prepare_rewind(
    workspace: Workspace,
    name: str | None,
    spec: str | None,
    *,
    last: int | None,
    paths: Sequence[str],
    index: bool,
    other_worktree: bool,
) -> tuple[Planner, Home]:
    if (spec is None) == (last is None) or (last is not None and last < 1):
        raise SnapError(
            "bad-usage", "name one record, or a number of backups from 1 up", "try: git snap rewind pre"
        )
    if spec in (None, "pre", "post"):
        require_one_session(workspace, name)
    if spec is not None:
        if spec not in ("pre", "post") and "/" not in spec and spec in session_refs(workspace.shared):
            raise SnapError(
                "record-not-found", f"{spec!r} is a session, not a record", f"try: git snap rewind {spec}/pre"
            )
        source, record = find_record(workspace, name, spec)
        ids = [record.id]
    else:
        source = current_session(workspace, name)
        ids = [record.id for record in source.records("backups", "backup")[-(last or 0) :]]
        if not ids:
            raise SnapError(
                "record-not-found", f"session {source.name!r} has no backups", "see: git snap list"
            )
    if not source.here and not other_worktree:
        raise SnapError(
            "other-worktree",
            f"session {source.name!r} was recorded in another {'work tree' if source.own else 'clone'}",
            "add --other-worktree to overwrite the files here, or merge with: git snap resume",
        )
    source_name = source.name
    home = source_name if source.here and chosen_name(name) == source_name else None
    typed, scope = scope_of(workspace, paths)

    def planner(scene: Scene) -> Work:
        session = named_session(scene.workspace, source_name)
        records = [find_record(scene.workspace, source_name, record_id)[1] for record_id in ids]
        work = Work(scene, "rewind", f"{source_name}/{ids[0]}")
        known = _fill(work, session, records, typed, scope, index=index)
        for path in typed:
            if path and not any(other == path or other.startswith(f"{path}/") for other in known):
                raise SnapError(
                    "bad-path", f"the record holds nothing at {path}", "paths are literal, not patterns"
                )
        work.clear_the_way(work.not_covered)
        return work

    return planner, lambda fresh: _home(fresh, home)


def _home(workspace: Workspace, name: str | None) -> StoredSession:
    return named_session(workspace, name) if name else latest_or_new(workspace)


def _fill(
    work: Work, session: StoredSession, records: list[Stored], typed: list[str], scope: Scope, *, index: bool
) -> set[str]:
    """Returns the paths that the record says anything of."""
    record = records[0]
    if record.kind == "backup":
        return _to_backups(work, session, records, scope)
    if record.kind in ("rewind", "undo") and session.here:
        files = session.annex(record.id).files
        for file in files:
            if scope(file.path):
                work.put(file.path, work.scene.from_private(file.before))
        return {file.path for file in files}
    target = stored_state(session, snapshot_id_of(record))
    known = _to_snapshot(work, session, target, typed, scope)
    warn_of_older_files(work, target)
    for file in session.annex(record.id).files if session.here else ():
        if file.path in typed:  # an ignored or skipped file that the turn's edit tools wrote
            work.not_covered.pop(file.path, None)
            work.put(file.path, work.scene.from_private(file.before))
            known.add(file.path)
    if index:
        _stage_as(work, target, scope)
    return known | set(work.index)


def _to_backups(work: Work, session: StoredSession, records: list[Stored], scope: Scope) -> set[str]:
    # Of several backups of one file, the oldest shows it before all those writes.
    oldest = {record.part(Backup).path: record for record in reversed(records)}
    for path, record in oldest.items():
        place = record.part(Backup).place
        if place == "label":
            if len(records) == 1:
                raise SnapError(
                    "not-a-file",
                    f"{path} is a label, not a file here",
                    f"get its bytes: git snap show {record.id} --raw",
                )
            work.not_covered[path] = "a label, not a file"
            continue
        if record.id in session.shelves.get("backups", ()):  # only the private store cannot have been fetched
            require_safe([path])
        if scope(path):
            work.put(path, work.scene.from_backup(record, trusted=session.own))
    return set(oldest)


def _to_snapshot(
    work: Work, session: StoredSession, target: State, typed: list[str], scope: Scope
) -> set[str]:
    scene = work.scene
    view, gaps = scene.view_of(target.tree), Gaps(target.detail.skipped)
    work.target_tree, work.head_moved = target.tree, target.head != scene.now.head
    work.draw_on(target)
    earlier, later = copies_around(scene, session, target, scope)
    # Git sees no change in what a filter strips, in line endings, or in most permissions.
    paths = differing_paths(scene.objects.git, target, scene.now) | later.keys()
    paths.update({row.path for row in target.detail.exact} - {row.path for row in scene.now.detail.exact})
    paths.update(skip.path for skip in scene.now.detail.skipped if view.file(skip.path))
    require_safe(paths)
    named = {
        path for path in typed if not path.startswith("/") and (view.entry(path) or scene.view.entry(path))
    }
    paths.update(path for path in named if view.file(path))
    for skip in (*scene.now.detail.skipped, *target.detail.skipped):
        if scope(skip.path) and skip.reason != SUBMODULE:
            work.not_covered[skip.path] = skip.reason

    covered = []
    for path in filter(scope, paths):
        if work.in_git_folder(path):
            continue
        now = scene.gaps.covering(path)
        if scene.is_submodule(path, target, scene.now):
            work.not_covered.setdefault(f"{path}/", SUBMODULE)
        elif gaps.covering(path) is None and (now is None or (now.reason == TOO_LARGE and view.file(path))):
            work.not_covered.pop(path, None)
            covered.append(path)
    files = scene.from_state(target, covered, trusted=session.own)
    exact = earlier | later
    files.update({path: exact[path] for path in files.keys() & exact.keys()})
    work.spare_untracked(target, files, named=typed)
    for path in unknown_then(scene, target, files, since=target.time if session.here else None):
        work.not_covered[path] = UNKNOWN_THEN
        del files[path]
    for path, file in files.items():
        work.put(path, file)
    return paths | named | set(work.not_covered)


def _stage_as(work: Work, target: State, scope: Scope) -> None:
    scene = work.scene
    paths = {
        change.path for change in differences(scene.objects.git, target.staged_tree, scene.now.staged_tree)
    }
    for detail in (target.detail, scene.now.detail):
        paths.update(detail.intent_to_add, (stage.path for stage in detail.conflicts))
    require_safe(paths)
    paths.update(target.detail.withheld, scene.now.detail.withheld)
    wanted = index_entries(scene, target, filter(work.may_stage, filter(scope, paths)))
    present = index_entries(scene, scene.now, wanted)
    work.index = {path: entries for path, entries in wanted.items() if entries != present[path]}
