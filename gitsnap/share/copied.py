"""Find outgoing blobs that are a credential file under an ordinary name, as after `cp .env saved`."""

import contextlib
import os
from collections.abc import Collection, Iterator

from gitsnap.git.rules import ignored_now
from gitsnap.git.trees import all_files
from gitsnap.policy import is_secret_name
from gitsnap.sessions.states import State, stored_state
from gitsnap.store.records import Side
from gitsnap.store.session import StoredSession
from gitsnap.store.steps import step_logs
from gitsnap.system.reading import NotReadable, read_file


def copied_credentials(sessions: Collection[StoredSession], blobs: Collection[str]) -> dict[str, str]:
    """Return the path of the secret-like file that each of these blobs was, where it was one."""
    here = [session.reloaded() for session in sessions if session.here and session.header.pre]
    if not here or not blobs:
        return {}
    git, found = here[0].repo.git, dict[str, str]()
    ignored = [path for path in ignored_now(git) if is_secret_name(path)]
    for session in here:
        pre = stored_state(session, session.header.pre)
        if copies := {oid: path for oid, path in _at_start(session, pre, ignored) if oid in blobs}:
            # What `pre` has too may be the original, as `.env.example` is.
            recorded = {entry.oid for entry in all_files(git, pre.tree).values()}
            found.update((oid, path) for oid, path in copies.items() if oid not in recorded)
    return found


def _at_start(session: StoredSession, pre: State, ignored: list[str]) -> Iterator[tuple[str, str]]:
    """Yield the blob and path of each secret-like file as the session found it. A later one may be a copy."""
    repo = session.repo
    objects, first = repo.shared.objects, dict[str, Side | None]()
    for log in step_logs(session, [turn.id for turn in session.records("log", "turn")]).values():
        for file in (file for step in log.steps for file in step.files):
            first.setdefault(file.path, file.before)
    for path, side in first.items():
        if side and side.oid and side.oid != objects.blob_id(b"") and is_secret_name(path):
            yield side.oid, path
    for path in (*ignored, *(skip.path for skip in pre.detail.skipped if is_secret_name(skip.path))):
        with contextlib.suppress(OSError, NotReadable):
            full = f"{repo.root}/{path}"
            is_older = os.lstat(full).st_mtime * 1000 <= pre.time + 1
            if is_older and (present := read_file(full, repo.settings.max_file_size)) and present.data:
                yield objects.blob_id(present.data), path
