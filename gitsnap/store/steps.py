"""Keeping a turn's steps: in a journal while it is open, and then beside its annex in the private store.

Appending to a journal costs the same at the last step of a long day as at the first, and moves no ref.
"""

import binascii
import contextlib
import glob
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

from gitsnap.errors import SnapError
from gitsnap.git.objects import FILE
from gitsnap.git.refs import Move
from gitsnap.repo import state_files
from gitsnap.repo.cache import Cache
from gitsnap.repo.cleanup import state_folders
from gitsnap.repo.repo import Repo
from gitsnap.repo.state import StateFile
from gitsnap.store.codec import MAX_RECORD_BYTES, decode, encode, unpack
from gitsnap.store.records import Annex, FileStep, Side, Stamp, StepLog, StepPart
from gitsnap.store.session import StoredSession
from gitsnap.store.shelf import StoredRecord
from gitsnap.store.write import Write

AGENT, INCOMING, OUTSIDE, UNCERTAIN = "agent", "incoming", "outside", "uncertain"
_PENDING_REF = "refs/pending"
# A larger step is a pull or a switch, whose content the user's own history holds.
_MOST_COPIED_FILES = 200


def journal_of(repo: Repo, uid: str, record_id: str) -> StateFile:
    return repo.state(state_files.STEP_JOURNAL, f"{uid}-{record_id}")


def append_steps(repo: Repo, uid: str, record_id: str, log: StepLog) -> None:
    """Add to a record's journal. Call with the store's lock held, and their content flushed."""
    repo.private.create()
    journal_of(repo, uid, record_id).append(_line(log))


def replace_steps(repo: Repo, uid: str, record_id: str, log: StepLog) -> None:
    journal_of(repo, uid, record_id).write(_line(log), durable=True)


def _line(log: StepLog) -> bytes:
    # The newline in front parts it from whatever a crash or a full disk left.
    return b"\n" + binascii.b2a_base64(encode(log), newline=False)


def _entries(journal: bytes) -> Iterator[StepLog]:
    for line in filter(None, journal.split(b"\n")):
        with contextlib.suppress(binascii.Error, SnapError):  # torn, so its look was never finished
            yield decode(StepLog, unpack(binascii.a2b_base64(line)))


def _stored(session: StoredSession, record_id: str) -> StepLog:
    shelf = session.private_shelves.get("log")
    entry = shelf.listing.get(f"{record_id}.steps".encode()) if shelf else None
    return decode(StepLog, unpack(shelf.objects.blob(entry[1].decode()))) if shelf and entry else StepLog()


def step_log(session: StoredSession, record_id: str) -> StepLog:
    """Return the steps of a turn, oldest first. Only this clone has them."""
    entries = list(_entries(journal_of(session.repo, session.uid, record_id).read()))
    if not entries:
        return _stored(session, record_id)
    ended = {call for entry in entries for call in entry.ended_late}
    # A look that was cut short is made again, and finds the same changes.
    changes = ([(step.owner, step.files) for step in entry.steps] for entry in entries)
    repeats = [False, *(old == new and _cannot_recur(new) for old, new in pairwise(changes))]
    steps = (step for entry, again in zip(entries, repeats, strict=True) if not again for step in entry.steps)
    settled = (step if ended.isdisjoint(step.lapsed) else step._replace(owner=AGENT) for step in steps)
    commits = tuple(commit for entry in entries for commit in entry.commits)
    return StepLog(tuple(settled), by_owner=any(entry.by_owner for entry in entries), commits=commits)


def step_logs(session: StoredSession, record_ids: Sequence[str]) -> dict[str, StepLog]:
    """Return the steps of many turns by id. The stored ones come from git in one batch."""
    shelf = session.private_shelves.get("log")
    oids = {
        record_id: entry[1].decode()
        for record_id in record_ids
        if shelf
        and (entry := shelf.listing.get(f"{record_id}.steps".encode()))
        and not journal_of(session.repo, session.uid, record_id).exists()
    }
    found = shelf.objects.reader.read(list(oids.values()), MAX_RECORD_BYTES) if shelf else ()
    logs = {name: decode(StepLog, unpack(blob.data)) for name, blob in zip(oids, found, strict=True) if blob}
    return {record_id: logs.get(record_id) or step_log(session, record_id) for record_id in record_ids}


def _cannot_recur(changes: list[tuple[str, tuple[FileStep, ...]]]) -> bool:
    """Return whether some file has two different sides, so that the change cannot happen twice in a row."""
    return any(file.before != file.after for _, files in changes for file in files)


def reopen_journal(session: StoredSession, record_id: str) -> None:
    """Let a closed turn take more steps. While a journal exists, it holds them all."""
    if not journal_of(session.repo, session.uid, record_id).read():
        append_steps(session.repo, session.uid, record_id, _stored(session, record_id))


def sides_after(steps: Sequence[StepPart], count: int) -> dict[str, Side | None]:
    """Return each file that the steps changed, as it was after the first `count` of them."""
    sides = {file.path: file.before for step in reversed(steps) for file in step.files}
    return sides | {file.path: file.after for step in steps[:count] for file in step.files}


def _blobs(steps: Iterable[StepPart]) -> set[str]:
    sides = (side for step in steps for file in step.files for side in (file.before, file.after))
    return {side.oid for side in sides if side and side.oid}


def store_steps(write: Write, stamp: Stamp) -> int:
    """Move a record's journal into the private store, and return how many bytes its steps hold."""
    repo, journal = write.repo, journal_of(write.repo, stamp.uid, stamp.id)
    if not journal.read():
        return 0
    log, shelf = step_log(write.session, stamp.id), write.shelf("log", private=True)
    private = shelf.objects
    sizes = private.sizes(_blobs(log.steps))
    # A version that only a commit or a snapshot holds would go with it, as after a reset.
    small = [step for step in log.steps if len(step.files) <= _MOST_COPIED_FILES]
    lent = repo.shared.objects.sizes(_blobs(small) - sizes.keys())
    for oid, size in lent.items():
        if size <= repo.settings.max_file_size:
            sizes[private.add_blob(repo.shared.objects.blob(oid))] = size
    if f"{stamp.id}.msgpack".encode() not in shelf.listing:
        write.add("log", stamp._replace(kind="annex"), Annex())
    shelf.put(f"{stamp.id}.steps", encode(log))
    shelf.keep_blobs(stamp.id, sizes, ending="contents")
    write.afterwards.append(journal.remove)
    return sum(sizes.values())


def drop_step_contents(write: Write, record: StoredRecord) -> None:
    """Let go of the files between a record's steps. Their list stays, and so do its snapshots."""
    shelf, name = write.session.private_shelves.get("log"), f"{record.id}.contents".encode()
    if shelf and name in shelf.listing:
        del write.shelf("log", private=True).listing[name]
        record.stamp = record.stamp._replace(weight=0)
        write.add("log", record.stamp)


def step_content(repo: Repo, oid: str) -> bytes:
    """Return one side of a step's file, from whichever store has it."""
    for store in (repo.private, repo.shared):
        with contextlib.suppress(SnapError):
            if store.exists:
                return store.objects.blob(oid)
    raise SnapError(
        "not-captured",
        "the files between this turn's steps are no longer kept",
        "name the whole turn; to keep steps for longer, raise snap.keepBytes",
    )


def keep_pending_contents(repo: Repo) -> None:
    """Give a ref to what journals and the last looks need, so that pruning the private store spares it."""
    oids: set[str] = set()
    for path in glob.glob(glob.escape(repo.state(state_files.STEP_JOURNAL).path) + "*"):
        with open(path, "rb") as journal:
            oids |= _blobs(step for entry in _entries(journal.read()) for step in entry.steps)
    for folder in state_folders(repo):
        for look in (state_files.LAST_LOOK, state_files.EDIT_LOOK):
            seen = Cache(StateFile(folder, look.pattern)).old.get("files", {})
            oids.update(side[1] for _, side in seen.values() if side and side[1])
    objects = repo.private.objects
    listing = {oid.encode(): (FILE, oid.encode()) for oid in objects.sizes(oids)}
    new = objects.add_commit(objects.add_tree(listing), [], "git snap: pending", 0) if listing else None
    old = objects.commit(_PENDING_REF)
    repo.move_refs(repo.private, [Move(_PENDING_REF, old.oid if old else None, new)])
