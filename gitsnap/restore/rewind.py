"""Planning a rewind: files as a snapshot, a backup or the start of an operation has them."""

import contextlib
import shlex
import time
from collections.abc import Sequence

from gitsnap.capture.changes import SUBMODULE
from gitsnap.capture.scanner import Scanner
from gitsnap.capture.uncovered import inner_paths
from gitsnap.errors import SnapError
from gitsnap.git.rules import ignored
from gitsnap.git.trees import differences
from gitsnap.policy import is_safe_path
from gitsnap.repo.caller import Caller
from gitsnap.repo.repo import Repo
from gitsnap.restore.apply import Restore
from gitsnap.restore.choice import require_one_session
from gitsnap.restore.contents import RestoreContext, require_safe
from gitsnap.restore.exact import exact_files, nearest_copies
from gitsnap.restore.ignored import UNKNOWN_THEN, unknown_then, warn_of_older_files
from gitsnap.restore.restoration import PathFilter, Restoration, index_entries, path_filter
from gitsnap.restore.steps import put_sides
from gitsnap.sessions.opening import latest_or_new
from gitsnap.sessions.states import (
    SkippedPaths,
    State,
    differing_paths,
    stored_state,
    unrecorded_paths,
    with_changed_skips,
)
from gitsnap.store.kinds import SNAPSHOT_KINDS
from gitsnap.store.lookup import current_session, find_record, named_session, work_before
from gitsnap.store.names import short_id
from gitsnap.store.records import BackupPart, OperationPart, Side
from gitsnap.store.selectors import Selected, numbered_turns, numbered_whole, resolve, session_called
from gitsnap.store.session import StoredSession
from gitsnap.store.shelf import StoredRecord
from gitsnap.store.steps import sides_after, step_log, step_logs
from gitsnap.system.reading import TOO_LARGE, NotReadable


def prepare_rewind(
    repo: Repo,
    caller: Caller,
    spec: str | None,
    last: int | None,
    paths: Sequence[str],
    index: bool,
    other_worktree: bool,
) -> Restore:
    """Return a rewind to the record `spec`, or to before the `last` so many backups."""
    if (spec is None) == (last is None) or (last is not None and last < 1):
        raise SnapError(
            "bad-usage", "name one record, or a number of backups from 1 up", "try: git snap rewind pre"
        )
    if spec in (None, "pre", "post"):
        require_one_session(repo, caller)
    if spec is not None:
        if (named := session_called(repo, spec)) and not named.header.parent:
            raise SnapError(
                "record-not-found", f"{spec!r} is a session, not a record", f"try: git snap rewind {spec}/pre"
            )
        selected = resolve(repo, caller, spec)
        if selected.instant and selected.turn is None:
            hint = "go back further, as to a row of: git snap log"
            raise SnapError("bad-usage", f"{spec} is the work tree itself while its session is open", hint)
        source, step = selected.session, (selected.step + selected.instant if selected.step else 1)
        ids = [(selected.turn or source.snapshot(source.header.pre)).id]
    else:
        source, step = current_session(repo, caller), 1
        ids = [record.id for record in source.records("backups", "backup")[-(last or 0) :]]
        if not ids:
            raise SnapError(
                "record-not-found", f"session {source.name!r} has no backups", "see: git snap list"
            )
    if not source.here and not other_worktree:
        place = "work tree" if source.own else "clone"
        raise SnapError(
            "other-worktree",
            f"session {source.name!r} was recorded in another {place}",
            "add --other-worktree to overwrite the files here, or merge with: git snap resume",
        )
    source_name, source_is_here = source.name, source.here
    typed, scope = path_filter(repo, caller, paths)

    def planner(context: RestoreContext) -> Restoration:
        session = named_session(context.repo, source_name)
        records = [find_record(context.repo, caller.naming(source_name), record_id)[1] for record_id in ids]
        restoration = Restoration(context, "rewind", f"{source_name}/{ids[0]}")
        if spec and numbered_whole(spec):
            restoration.selector = spec
        elif step == 1 and (end := {session.header.pre: "pre", session.header.post: "post"}.get(ids[0])):
            restoration.selector = f"{source_name}/{end}"
        known = _fill(restoration, session, records, typed, scope, index=index)
        if (records[0].kind == "turn" or step > 1) and session.here:
            known |= _to_step(restoration, session, records[0], step, typed, scope)
        if records[0].kind in ("turn", *SNAPSHOT_KINDS) and session.here:
            known |= _before_next_change(restoration, session, records[0], step, typed)
            _list_private_changes(restoration, session, records[0], step, typed, scope)
        for path in typed:
            if path and not any(other == path or other.startswith(f"{path}/") for other in known):
                raise _holds_nothing(context, path)
        restoration.clear_the_way(restoration.not_covered)
        return restoration

    def recording_in(fresh: Scanner) -> StoredSession:
        named = source_is_here and caller.session == source_name
        if named:
            return named_session(fresh.repo, source_name)
        latest = latest_or_new(fresh, caller)
        # The session that `log` and `keep` mean has to know what was taken back.
        return (None if caller.session or latest.name == source_name else work_before(latest)) or latest

    return Restore(caller, planner, recording_in)


def put_state(restoration: Restoration, selected: Selected, scope: PathFilter) -> None:
    """Make the paths in scope as they were just after a turn, iteration or step, or at a snapshot."""
    session, snapshot = selected.session, selected.ends[0 if selected.step else 1]
    if snapshot is not None:
        _to_snapshot(restoration, session, stored_state(session, snapshot), [], scope)
    if selected.turn and selected.step:
        _to_step(restoration, session, selected.turn, selected.step + 1, [], scope)


def _holds_nothing(context: RestoreContext, path: str) -> SnapError:
    if not is_safe_path(path) or not ignored(context.objects.git, [path]):
        return SnapError("bad-path", f"the record holds nothing at {path}", "paths are literal, not patterns")
    protect = f"to have an agent's turns keep copies of it: git config --add snap.protect {shlex.quote(path)}"
    if context.repo.settings.protected(path):
        protect = f"a turn that changed it has a copy: git snap rewind @N -- {shlex.quote(path)}"
    return SnapError("bad-path", f"{path} is ignored by git, so the record holds nothing of it", protect)


def _to_step(
    restoration: Restoration,
    session: StoredSession,
    turn: StoredRecord,
    step: int,
    typed: list[str],
    scope: PathFilter,
) -> set[str]:
    """Go on from a turn's start to just before one of its steps. An ignored or skipped file must be named."""
    context, steps = restoration.context, step_log(session, turn.id).steps
    sides = sides_after(steps, step - 1)
    unrecorded = unrecorded_paths(
        context.objects, sides.keys(), stored_state(session, turn.snapshot_id()), context.now
    )
    paths = {file.path for earlier in steps[: step - 1] for file in earlier.files} - unrecorded
    paths.update(path for path in unrecorded.intersection(typed) if (side := sides[path]) is None or side.oid)
    put_sides(restoration, {path: sides[path] for path in filter(scope, paths)})
    if step > 1 and turn.kind == "turn":
        restoration.target = f"{session.name}/@{turn.part(OperationPart).number}.{step}"
    elif step > 1:  # a watcher's step has only its time for a name
        when = time.strftime("%Y-%m-%d %H:%M:%S %z", time.localtime(steps[step - 2].time // 1000))
        restoration.target = f"{session.name}/@{{{when}}}"
    return paths


def _before_next_change(
    restoration: Restoration, session: StoredSession, start: StoredRecord, step: int, typed: list[str]
) -> set[str]:
    """Put the named protected files that no step up to then has, as the next step to change them saw them."""
    context = restoration.context
    paths = set(filter(context.repo.settings.protected, typed)) - restoration.changes.keys()
    if not paths:
        return paths
    logs = step_logs(session, [record.id for record in session.records("log", "turn", *SNAPSHOT_KINDS)])
    own = logs.pop(start.id).steps
    moment = own[step - 2].time if step > 1 else start.stamp.time
    later = [*own[step - 1 :], *(one for log in logs.values() for one in log.steps if one.time > moment)]
    sides = sides_after(sorted(later, key=lambda one: one.time), 0)
    paths = {path for path in paths if (side := sides.get(path)) and side.oid}
    paths = unrecorded_paths(context.objects, paths, stored_state(session, start.snapshot_id()), context.now)
    put_sides(restoration, {path: sides[path] for path in paths})
    return paths


def _list_private_changes(
    restoration: Restoration,
    session: StoredSession,
    start: StoredRecord,
    first_step: int,
    typed: list[str],
    scope: PathFilter,
) -> None:
    """List the ignored or skipped files that turns have changed since, with the way to get each back."""
    context = restoration.context
    earliest: dict[str, tuple[str, Side | None]] = {}
    for number, turn in numbered_turns(session).items():
        steps = step_log(session, turn.id).steps if turn.stamp.seq >= start.stamp.seq else ()
        skipped = first_step - 1 if turn.id == start.id else 0
        for position, step in enumerate(steps[skipped:], skipped + 1):
            for file in step.files:
                spec = f"@{number}.{position}" if skipped else f"@{number}"
                earliest.setdefault(file.path, (spec, file.before))
    paths = {path for path in earliest.keys() - restoration.changes.keys() - {*typed} if scope(path)}
    then = stored_state(session, start.snapshot_id())
    for path in unrecorded_paths(context.objects, {p for p in paths if p[-1] != "/"}, then, context.now):
        spec, side = earliest[path]
        with contextlib.suppress(NotReadable):
            present = context.read(path)
            if side and side.oid and not (present and present[0].oid == side.oid):
                command = "git snap rewind " + shlex.join([f"{session.name}/{spec}", "--", path])
                reason = restoration.not_covered.get(path, "ignored")
                restoration.not_covered[path] = f"{reason}; it changed, and comes back with: {command}"


def _fill(
    restoration: Restoration,
    session: StoredSession,
    records: list[StoredRecord],
    typed: list[str],
    scope: PathFilter,
    *,
    index: bool,
) -> set[str]:
    """Fill in the restoration from the records, and return the paths that they say anything of."""
    record = records[0]
    if record.kind == "backup":
        return _to_backups(restoration, session, records, scope)
    if record.kind in ("rewind", "undo") and session.here:
        files = session.annex(record.id).files
        restoration.folder_modes.update(session.annex(record.id).private_folders)
        for file in files:
            if scope(file.path):
                restoration.put(file.path, restoration.context.from_private(file.before))
        return {file.path for file in files}
    target = stored_state(session, record.snapshot_id())
    known = _to_snapshot(restoration, session, target, typed, scope)
    warn_of_older_files(restoration, target)
    for file in session.annex(record.id).files if session.here else ():
        if file.path in typed:  # an ignored or skipped file that the turn's edit tools wrote
            restoration.not_covered.pop(file.path, None)
            restoration.put(file.path, restoration.context.from_private(file.before))
            known.add(file.path)
    if index:
        _stage_as(restoration, target, scope)
    return known | set(restoration.index)


def _to_backups(
    restoration: Restoration, session: StoredSession, records: list[StoredRecord], scope: PathFilter
) -> set[str]:
    # Of several backups of one file, the oldest shows it before all those writes.
    oldest = {record.part(BackupPart).path: record for record in reversed(records)}
    for path, record in oldest.items():
        place = record.part(BackupPart).place
        if place == "label":
            if len(records) == 1:
                raise SnapError(
                    "not-a-file",
                    f"{path} is a label, not a file here",
                    f"get its bytes: git snap show {short_id(record.id)} --raw",
                )
            restoration.not_covered[path] = "a label, not a file"
            continue
        if record.id in session.shelves.get("backups", ()):  # only the private store cannot have been fetched
            require_safe([path])
        if scope(path):
            restoration.put(path, restoration.context.from_backup(record, trusted=session.own))
    return set(oldest)


def _to_snapshot(
    restoration: Restoration, session: StoredSession, target: State, typed: list[str], scope: PathFilter
) -> set[str]:
    context = restoration.context
    view, skips = context.view_of(target.tree), SkippedPaths(target.detail.skipped)
    restoration.target_tree, restoration.head_moved = target.tree, target.head != context.now.head
    restoration.draw_on(target)
    moment = session.snapshot(target.id).stamp
    restoration.folder_modes.update(session.annex(moment.id).private_folders)
    later = nearest_copies(context, session, target, moment, scope, later=True)
    # Git sees no change in what a filter strips, in line endings, or in most permissions.
    paths = differing_paths(context.objects.git, target, context.now) | later.keys()
    paths.update({row.path for row in target.detail.exact} - {row.path for row in context.now.detail.exact})
    paths.update(skip.path for skip in context.now.detail.skipped if view.file(skip.path))
    require_safe(paths)
    named = {
        path for path in typed if not path.startswith("/") and (view.entry(path) or context.view.entry(path))
    }
    paths.update(path for path in named if view.file(path))
    for skip in (*context.now.detail.skipped, *target.detail.skipped):
        if scope(skip.path) and skip.reason != SUBMODULE:
            restoration.not_covered[skip.path] = skip.reason
    # The first release, and a push, leave out the files of submodules.
    if lacking := {f"{path}/" for path in inner_paths(target.detail.skipped)}:
        later_skips = context.now.without_inner().detail.skipped
        changed = with_changed_skips(session, context.objects, target.baseline, later_skips)
        for folder in filter(scope, lacking & changed):
            restoration.not_covered.setdefault(folder, SUBMODULE)

    covered = []
    for path in filter(scope, paths):
        if restoration.in_git_folder(path):
            continue
        now = context.skips.covering(path)
        if context.is_submodule(path, target, context.now):
            restoration.not_covered.setdefault(f"{path}/", SUBMODULE)
        elif skips.covering(path) is None and (now is None or (now.reason == TOO_LARGE and view.file(path))):
            restoration.not_covered.pop(path, None)
            covered.append(path)
    files = context.from_state(target, covered, trusted=session.own)
    files.update(exact_files(context, session, target, moment, files))
    restoration.spare_untracked(target, files, named=typed)
    for path in unknown_then(context, target, files, since=target.time if session.here else None):
        restoration.not_covered[path] = UNKNOWN_THEN
        del files[path]
    for path, file in files.items():
        restoration.put(path, file)
    return paths | named | set(restoration.not_covered)


def _stage_as(restoration: Restoration, target: State, scope: PathFilter) -> None:
    context = restoration.context
    changes = differences(context.objects.git, target.staged_tree, context.now.staged_tree)
    paths = {change.path for change in changes}
    for detail in (target.detail, context.now.detail):
        paths.update(detail.intent_to_add, (stage.path for stage in detail.conflicts))
    require_safe(paths)
    paths.update(target.detail.withheld, context.now.detail.withheld)
    wanted = index_entries(context, target, filter(restoration.may_stage, filter(scope, paths)))
    present = index_entries(context, context.now, wanted)
    restoration.index = {path: entries for path, entries in wanted.items() if entries != present[path]}
