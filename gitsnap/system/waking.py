"""Waking a stopped watcher while we wait for a lock, since it may be the one that holds it."""

import contextlib
import glob
import threading
from collections.abc import Iterator

from gitsnap.system.sockets import connect, wake

_TICK_SECONDS = 0.5


@contextlib.contextmanager
def waking_watchers(lock_path: str) -> Iterator[None]:
    """Keep waking the watchers of the lock's git folder and of its linked work trees."""
    git_folder, done = glob.escape(lock_path.rpartition("/gitsnap/")[0]), threading.Event()

    def keep_waking() -> None:
        while not done.wait(_TICK_SECONDS):
            for below in ("", "/worktrees/*"):
                for link, pid in filter(
                    None, map(connect, glob.glob(f"{git_folder}{below}/gitsnap/watcher"))
                ):
                    link.close()
                    wake(pid)

    thread = threading.Thread(target=keep_waking, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
