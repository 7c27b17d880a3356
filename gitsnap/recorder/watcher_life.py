"""What hooks do about the watcher: start it, tell it of an end, and take over when it dies."""

import contextlib
import glob
import os
import signal
from collections.abc import Sequence

from gitsnap.errors import SnapError
from gitsnap.recorder.events import END, PROMPT, START, Event
from gitsnap.repo import state_files
from gitsnap.repo.repo import Repo
from gitsnap.repo.watcher_process import running_pid, start_watcher
from gitsnap.store.catalog import load_readable
from gitsnap.store.names import SHELVES


def tend_watcher(repo: Repo, event: Event) -> None:
    """Start a watcher when a conversation starts or comes back; at its end, have it see if it is needed."""
    with contextlib.suppress(SnapError, OSError):  # all is recorded without one
        if event.kind == END and (pid := running_pid(repo)):
            os.kill(pid, signal.SIGUSR1)
        elif (
            event.kind in (START, PROMPT)
            and repo.in_repository
            and repo.settings.enabled("snap.watcher", default=True)
        ):
            start_watcher(repo, for_hooks=True)


def take_over(repo: Repo, announced: Sequence[tuple[str, str]]) -> list[tuple[str, str]]:
    """Return those records, by session and id, that a watcher did store before it died.

    If there are none, its request is to be made again, and must then not be taken for a copy.
    """
    with repo.lock:  # a git that it had started may still be moving the refs
        sessions = [(load_readable(repo, name), record_id) for name, record_id in announced]
        stored = [(s.name, id_) for s, id_ in sessions if s and any(s.get(leaf, id_) for leaf in SHELVES)]
    if not stored:
        for path in glob.glob(glob.escape(repo.state(state_files.RECENT_EVENTS).path) + "*"):
            repo.state(state_files.RECENT_EVENTS, path.rpartition("events-")[2]).write("")
    return stored
