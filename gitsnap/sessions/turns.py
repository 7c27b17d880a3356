"""An agent's turns: from a prompt to the end of its answer."""

import contextlib
from collections.abc import Iterator

from gitsnap.capture.capture import Capture
from gitsnap.capture.scanner import Scanner
from gitsnap.errors import SnapError
from gitsnap.git.objects import Objects
from gitsnap.git.rules import ignored
from gitsnap.git.trees import TreeView
from gitsnap.sessions.snapshots import add_snapshot, recording
from gitsnap.sessions.states import (
    SkippedPaths,
    State,
    differing_paths,
    present_state,
    stored_state,
    with_changed_skips,
)
from gitsnap.store.kinds import OPERATION_KINDS
from gitsnap.store.names import SHELVES
from gitsnap.store.records import (
    Annex,
    BackupPart,
    ChangeTime,
    IndexEntry,
    OperationPart,
    Replacement,
    Version,
)
from gitsnap.store.retention import sweep
from gitsnap.store.session import StoredSession
from gitsnap.store.shelf import StoredRecord
from gitsnap.store.turns import AFTER_TURN, BEFORE_TURN, first_backups_among, is_open_turn, note_operation
from gitsnap.store.verify import backup_bytes
from gitsnap.store.write import Write
from gitsnap.system.reading import NotReadable, read_file

_MAX_LABEL = 200


def open_turn(session: StoredSession) -> StoredRecord | None:
    newest = session.get("log", session.header.operation)
    return newest if newest and is_open_turn(newest) else None


def begin_turn(session: StoredSession, scanner: Scanner, prompt: str) -> list[StoredRecord]:
    """Open a turn, and return the rewinds and undos since the last one, oldest first."""
    with recording(session, scanner) as (write, state):
        restores = _restores_since_last_turn(write.session)
        before = add_snapshot(write, state, "checkpoint")
        close_turn(write, state, before)
        stamp = write.stamp("turn", automatic=True)
        write.add("log", stamp, OperationPart(before))
        write.annex(stamp, Annex(label=prompt.strip().partition("\n")[0].strip()[:_MAX_LABEL] or None))
        write.update(operation=stamp.id)
        note_operation(write.repo, stamp.id)
    return restores


def end_turn(session: StoredSession, scanner: Scanner) -> None:
    with recording(session, scanner) as (write, state):
        close_turn(write, state, add_snapshot(write, state, "checkpoint"))
    sweep(session.repo)


def _restores_since_last_turn(session: StoredSession) -> list[StoredRecord]:
    newest = session.get("log", session.header.operation)
    if newest is None or newest.kind == "turn":
        return []
    operations = session.records("log", *OPERATION_KINDS)
    last_turn = max((record.stamp.seq for record in operations if record.kind == "turn"), default=0)
    return [record for record in operations if record.stamp.seq > last_turn]


def _backups_since(session: StoredSession, turn: StoredRecord) -> list[StoredRecord]:
    """Return at least the backups that follow the turn, and seldom many more."""
    # Ids start with the time, which makes a good guess. It is proven if no step since the turn is missing.
    second = turn.id.partition("-")[0]
    last = max([session.header.seq, *(shelf.header.seq for shelf in session.private_shelves.values())])
    steps, backups = set(), []
    for shelf in (shelf for leaf in SHELVES for shelf in session.holding(leaf)):
        for record in shelf.read([record_id for record_id in shelf.ids() if record_id >= second]):
            steps.add(record.stamp.seq)
            if record.kind == "backup":
                backups.append(record)
    proven = all(seq in steps for seq in range(turn.stamp.seq + 1, last + 1))
    return backups if proven else list(session.each("backups"))


def first_backups(session: StoredSession, turn: StoredRecord, place: str = "tree") -> dict[str, StoredRecord]:
    """Return the first backup that a hook took of each file since the turn began."""
    first = first_backups_among(_backups_since(session, turn), turn)
    return {path: record for path, record in first.items() if record.part(BackupPart).place == place}


def outside_edits(session: StoredSession, turn: StoredRecord) -> dict[str, StoredRecord]:
    """Return the turn's first backups of files outside the work tree."""
    edits = first_backups(session, turn, "outside")
    operations = session.records("log", *OPERATION_KINDS) if edits else []
    end = min((r.stamp.seq for r in operations if r.stamp.seq > turn.stamp.seq), default=float("inf"))
    return {path: record for path, record in edits.items() if record.stamp.seq < end}


def close_turn(write: Write, state: Capture, after: str) -> None:
    """Complete the open turn, if there is one."""
    session = write.session
    turn = open_turn(session)
    if turn is None:
        return
    operation, now = turn.part(OperationPart), present_state(state)
    edits = first_backups(session, turn)
    paths: set[str] = set()
    files: list[Replacement] = []
    raw: list[IndexEntry] = []
    if session.get("log", operation.before):
        before = stored_state(session, operation.before)
        uncaptured = uncaptured_edits(session.repo.shared.objects, edits, before, now)
        files = list(_uncaptured_sides(write, uncaptured))
        paths = turn_paths(session, session.repo.shared.objects, turn, before, now)
        captured = {path: record for path, record in edits.items() if path not in uncaptured}
        raw = list(_sides_git_converts(write, captured, paths, before, now))
    # Names of ignored files stay private, like their content.
    edited = tuple(sorted(paths.intersection(edits)))
    write.add("log", turn.stamp, operation._replace(after=after, paths=tuple(sorted(paths)), edited=edited))
    if files or raw:
        kept = sorted({entry.path for entry in raw})
        ctimes = tuple(ChangeTime(path, edits[path].part(BackupPart).ctime) for path in kept)
        write.annex(
            turn.stamp, session.annex(turn.id)._replace(files=tuple(files), raw=tuple(raw), ctimes=ctimes)
        )


def turn_paths(
    session: StoredSession, objects: Objects, turn: StoredRecord, before: State, after: State
) -> set[str]:
    """Return the paths that changed during a turn, captured or skipped."""
    start = before.baseline._replace(time=turn.stamp.time)  # it may have reused an older snapshot
    return with_changed_skips(
        session, objects, start, after.detail.skipped, differing_paths(objects.git, before, after)
    )


def uncaptured_edits(
    objects: Objects, edits: dict[str, StoredRecord], *states: State
) -> dict[str, StoredRecord]:
    """Return those of `first_backups` that snapshots cannot answer for: ignored, skipped or unseen files."""
    skips = SkippedPaths(skip for state in states for skip in state.detail.skipped)
    hidden = ignored(objects.git, edits)
    for view in (TreeView(objects, state.tree) for state in states if state.detail.tracked_only):
        hidden.update(path for path in edits if not view.file(path))
    return {path: record for path, record in edits.items() if path in hidden or skips.covering(path)}


def _sides_git_converts(
    write: Write, edits: dict[str, StoredRecord], changed: set[str], before: State, now: State
) -> Iterator[IndexEntry]:
    """Keep each side of an edit that its snapshot has only as git stores it. Backups get thinned."""
    repo = write.repo
    exact_before, exact_now = before.exact_paths(), now.exact_paths()
    for path in sorted(edits.keys() - (exact_before & exact_now)):
        backup = edits[path].part(BackupPart)
        with contextlib.suppress(NotReadable, SnapError):  # git's version stands in
            content = read_file(f"{repo.root}/{path}", repo.settings.max_backup_size)
            old = (backup.mode, backup_bytes(edits[path])) if backup.sha256 else None
            new = (content.info.st_mode, content.data) if content else None
            for stage, side, exact in ((BEFORE_TURN, old, exact_before), (AFTER_TURN, new, exact_now)):
                if side and path not in exact and (old != new or path in changed):
                    mode, data = side
                    objects = write.shelf("log", private=True).objects
                    yield IndexEntry(path, mode, objects.add_blob(data), stage)


def _uncaptured_sides(write: Write, edits: dict[str, StoredRecord]) -> Iterator[Replacement]:
    repo = write.repo
    for path, record in edits.items():
        backup = record.part(BackupPart)
        with contextlib.suppress(NotReadable):
            content = read_file(f"{repo.root}/{path}", repo.settings.max_backup_size)
            objects = write.shelf("log", private=True).objects
            old = Version(backup.mode, objects.add_blob(backup_bytes(record))) if backup.sha256 else None
            new = Version(content.info.st_mode, objects.add_blob(content.data)) if content else None
            if old != new:
                yield Replacement(path, old, new)
