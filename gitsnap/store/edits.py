"""The steps that a watcher records after a snapshot. They stay in a journal under the snapshot's id."""

import glob
import os
from collections.abc import Iterable, Iterator, Sequence

from gitsnap.repo import state_files
from gitsnap.repo.repo import Repo
from gitsnap.store.catalog import load_readable, read_catalog
from gitsnap.store.records import FileStep, StepLog, StepPart
from gitsnap.store.session import StoredSession
from gitsnap.store.steps import OUTSIDE, journal_of, replace_steps, sides_after, step_log


def drop_edits(session: StoredSession, snapshot_ids: Iterable[str]) -> None:
    for snapshot_id in snapshot_ids:
        journal_of(session.repo, session.uid, snapshot_id).remove()


def journal_keys(repo: Repo) -> list[tuple[str, ...]]:
    """Return the record's id and the session's uid of each journal, newest first."""
    names = map(os.path.basename, glob.glob(glob.escape(repo.state(state_files.STEP_JOURNAL).path) + "*"))
    return sorted((name.partition("-")[::-2] for name in names), reverse=True)


def _journals(repo: Repo) -> Iterator[tuple[StoredSession, str]]:
    """Yield the session and snapshot of each journal that is no turn's, newest first."""
    keys = journal_keys(repo)
    by_uid = {header.uid: name for name, header in read_catalog(repo.shared).headers.items()} if keys else {}
    for record_id, uid in keys:
        if session := load_readable(repo, by_uid.get(uid)):
            record = session.get("log", record_id)
            if record and record.kind != "turn":
                yield session, record_id


def _as_one(steps: Sequence[StepPart]) -> StepPart:
    first, last = sides_after(steps, 0), sides_after(steps, len(steps))
    files = tuple(FileStep(path, first[path], last[path]) for path in sorted(last))
    return StepPart(steps[-1].time, OUTSIDE, "", files)


def thin_edits(repo: Repo, *, cutoff: float, most: int, most_bytes: int) -> bool:
    """Keep the newest steps within these limits, and return whether any went. Hold the store's lock."""
    thinned = False
    for session, snapshot_id in _journals(repo):
        steps = step_log(session, snapshot_id).steps
        added = [{f.after.oid for f in step.files if f.after and f.after.oid} for step in steps]
        sizes, going = repo.private.objects.sizes(set().union(*added)), len(steps)
        while going:
            most, most_bytes = most - 1, most_bytes - sum(sizes.pop(oid, 0) for oid in added[going - 1])
            if most < 0 or most_bytes < 0 or steps[going - 1].time < cutoff:
                break
            going -= 1
        if going == len(steps):
            drop_edits(session, [snapshot_id])
        elif going > 1:  # the later steps build on them
            replace_steps(repo, session.uid, snapshot_id, StepLog((_as_one(steps[:going]), *steps[going:])))
        thinned |= going == len(steps) or going > 1
    return thinned
