"""An agent's turns: from a prompt to the end of its answer."""

import contextlib
import os
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from gitsnap.capture.capture import Capture
from gitsnap.capture.looks import committed_side
from gitsnap.capture.scanner import Scanner
from gitsnap.errors import SnapError
from gitsnap.git.churn import Pair, changed_lines
from gitsnap.git.objects import Objects
from gitsnap.git.rules import ignored
from gitsnap.git.trees import TreeView
from gitsnap.repo.repo import Repo
from gitsnap.sessions.snapshots import add_snapshot, recording
from gitsnap.sessions.states import (
    SkippedPaths,
    State,
    differing_paths,
    present_state,
    stored_state,
    with_changed_skips,
)
from gitsnap.sessions.steps import MOST_LABEL, look, settle_turn, watching
from gitsnap.store.kinds import OPERATION_KINDS
from gitsnap.store.names import SHELVES
from gitsnap.store.records import (
    Annex,
    BackupPart,
    ChangeTime,
    FileStep,
    IndexEntry,
    LineCount,
    OperationPart,
    Replacement,
    StepLog,
    StepPart,
    Version,
)
from gitsnap.store.retention import sweep
from gitsnap.store.session import StoredSession
from gitsnap.store.shelf import StoredRecord
from gitsnap.store.steps import OUTSIDE, append_steps, reopen_journal, store_steps
from gitsnap.store.turns import (
    AFTER_TURN,
    BEFORE_TURN,
    first_backups_among,
    is_open_turn,
    note_operation,
    open_turn,
)
from gitsnap.store.verify import backup_bytes
from gitsnap.store.write import Write
from gitsnap.system.reading import NotReadable, read_file

_MAX_QUOTED = 4000
_MOST_COUNTED_FILES, _MOST_COUNTED_BYTES = 100, 1 << 20


class Stop(NamedTuple):
    """An agent's word that its turn is over. It `failed` if a limit or an error ended it."""

    message: str
    failed: bool


def begin_turn(
    session: StoredSession, scanner: Scanner, prompt: str | None, conversation: str = ""
) -> list[StoredRecord]:
    """Open a turn, and return the rewinds and undos since the last prompt, oldest first."""
    with recording(session, scanner) as (write, state):
        restores = _restores_since_last_prompt(write.session)
        before = add_snapshot(write, state, "checkpoint")
        close_turn(write, state, before)
        # The first release did not count its turns.
        earlier = write.header.turns or (
            len(write.session.records("log", "turn")) if write.header.operation else 0
        )
        stamp = write.stamp("turn", automatic=True)
        write.add("log", stamp, OperationPart(before, number=earlier + 1, unprompted=prompt is None))
        typed = (prompt or "").strip()[:_MAX_QUOTED]
        label = typed.partition("\n")[0].strip()[:MOST_LABEL]
        write.annex(stamp, Annex(label=label or None, prompt=None if typed == label else typed))
        write.update(operation=stamp.id, turns=earlier + 1)
        note_operation(write.repo, stamp.id)
        with watching(write.repo) as activity:
            activity.turns.pop(session.uid, None)
            look(session, activity, state.sighting, new_turn=True)
            activity.drop_calls(conversation)
            activity.join_turn(session.uid, stamp.id, conversation)
    return restores


def continue_turn(
    session: StoredSession, scanner: Scanner, conversation: str, *, begin: bool
) -> StoredSession:
    """Open the last turn again for work after its stop. After a restore, or with no turn yet, `begin` one."""
    with session.repo.tree_lock:  # of several parallel hooks, one does it
        session = session.reloaded()
        newest = session.get("log", session.header.operation)
        if newest and newest.kind == "turn" and not is_open_turn(newest):
            _reopen(session, scanner, newest, conversation)
        elif begin and not open_turn(session):
            begin_turn(session, scanner, None, conversation)
        return session.reloaded()


def _reopen(session: StoredSession, scanner: Scanner, turn: StoredRecord, conversation: str) -> None:
    operation = turn.part(OperationPart)
    with recording(session, scanner) as (write, state), watching(write.repo) as activity:
        reopen_journal(write.session, turn.id)
        ended = stored_state(write.session, operation.after)
        activity.join_turn(session.uid, turn.id, conversation)
        seen = look(session, activity, state.sighting)
        # Another conversation's looks may have taken in what changed since the stop.
        if missed := differing_paths(write.repo.git, ended, present_state(state)) - seen:
            views = [
                TreeView(write.repo.shared.objects, tree) for tree in (ended.tree, present_state(state).tree)
            ]
            files = (
                FileStep(path, *(committed_side(view.file(path)) for view in views))
                for path in sorted(missed)
            )
            append_steps(
                write.repo, session.uid, turn.id, StepLog((StepPart(state.time, OUTSIDE, "", tuple(files)),))
            )
        write.add("log", turn.stamp, operation._replace(after=None))


def end_turn(session: StoredSession, scanner: Scanner, stop: Stop | None = None) -> StoredSession:
    """Take a checkpoint, and close the open turn on it."""
    with recording(session, scanner) as (write, state):
        close_turn(write, state, add_snapshot(write, state, "checkpoint"), stop)
    sweep(session.repo)
    return write.session


def _restores_since_last_prompt(session: StoredSession) -> list[StoredRecord]:
    def is_prompted(record: StoredRecord) -> bool:
        return record.kind == "turn" and not record.part(OperationPart).unprompted

    newest = session.get("log", session.header.operation)
    if newest is None or is_prompted(newest):
        return []
    operations = session.records("log", *OPERATION_KINDS)
    last = max((record.stamp.seq for record in operations if is_prompted(record)), default=0)
    return [record for record in operations if record.stamp.seq > last and record.kind != "turn"]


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


def close_turn(write: Write, state: Capture, after: str, stop: Stop | None = None) -> None:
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
    annex = earlier = session.annex(turn.id)
    if session.get("log", operation.before):
        before = stored_state(session, operation.before)
        uncaptured = uncaptured_edits(session.repo.shared.objects, edits, before, now)
        files = list(_uncaptured_sides(write, uncaptured))
        paths = turn_paths(session, session.repo.shared.objects, turn, before, now)
        captured = {path: record for path, record in edits.items() if path not in uncaptured}
        raw = list(_sides_git_converts(write, captured, paths, before, now))
        annex = _with_line_counts(write.repo, annex, (before.tree, now.tree), paths)
    # Names of ignored files stay private, like their content.
    edited = tuple(sorted(paths.intersection(edits)))
    with watching(write.repo) as activity:
        if listener := settle_turn(session, turn.id, activity, state.sighting):
            activity.lapse_calls(listener.conversation)  # a subagent's call may outlast the stop
            del activity.turns[session.uid]
    stamp = turn.stamp._replace(weight=store_steps(write, turn.stamp))
    write.update(automatic_bytes=write.header.automatic_bytes + stamp.weight - turn.stamp.weight)
    write.add("log", stamp, operation._replace(after=after, paths=tuple(sorted(paths)), edited=edited))
    if stop:
        annex = annex._replace(last_message=stop.message[:_MAX_QUOTED] or None, failed=stop.failed)
    if files or raw:
        kept = sorted({entry.path for entry in raw})
        ctimes = tuple(ChangeTime(path, edits[path].part(BackupPart).ctime) for path in kept)
        annex = annex._replace(files=tuple(files), raw=tuple(raw), ctimes=ctimes)
    if annex != earlier:
        write.annex(turn.stamp, annex)


def _with_line_counts(repo: Repo, annex: Annex, trees: Pair, paths: set[str]) -> Annex:
    """Return the annex with the counts that `log` shows, if they are quick to get."""
    size = 0
    for path in islice(paths, _MOST_COUNTED_FILES):
        with contextlib.suppress(OSError):
            size += os.lstat(f"{repo.root}/{path}").st_size
    if 0 < len(paths) <= _MOST_COUNTED_FILES and size <= _MOST_COUNTED_BYTES:
        with contextlib.suppress(SnapError):  # a damaged blob must not keep the turn open
            counts = tuple(LineCount(*file[1:]) for file in changed_lines(repo.git, [trees]))
            return annex._replace(counted=trees, line_counts=counts)
    return annex


def turn_paths(
    session: StoredSession, objects: Objects, turn: StoredRecord, before: State, after: State
) -> set[str]:
    """Return the paths that changed during a turn, captured or skipped."""
    start = before.baseline._replace(time=turn.stamp.time)  # it may have reused an older snapshot
    paths = with_changed_skips(
        session, objects, start, after.detail.skipped, differing_paths(objects.git, before, after)
    )
    return {path for path in paths if not path.endswith("/")}


def uncaptured_edits(
    objects: Objects, edits: dict[str, StoredRecord], *states: State
) -> dict[str, StoredRecord]:
    """Return those of `first_backups` that snapshots cannot answer for: ignored, skipped or unseen files."""
    skips = SkippedPaths(skip for state in states for skip in state.detail.skipped)
    hidden = ignored(objects.git, edits)
    for state in states:
        view = TreeView(objects, state.tree)
        hidden.update(path for path in edits if not state.sees_untracked(path) and not view.file(path))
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
