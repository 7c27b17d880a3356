"""A watcher behind: `python -m gitsnap.watcher hooks|user FOLDER`, with its lock as standard input."""

import os
import sys

from gitsnap.api.watching import KILLED, note_for_the_user, repo_at, watcher_folder
from gitsnap.watcher.server import ASKED, UPGRADED, watch_here

# An installer may still be at work, so the new code gets some seconds to become whole.
_ONCE_INSTALLED = """
for try in 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15; do
    sleep 1
    "$1" -c 'import gitsnap.watcher.server' && exec "$1" -m gitsnap.watcher user "$2"
done
"""


def _watch_for_the_user(folder: str, lock: int) -> None:
    """Watch, and go on with the new code after an upgrade. Of any other end, the next command tells."""
    # Code in the work tree is never started afresh: a sandboxed agent could have written it.
    may_restart = not any(
        f"{os.path.realpath(code)}/".startswith(f"{folder}/") for code in (sys.prefix, __file__)
    )
    os.chdir(watcher_folder(repo_at(folder)))
    note_for_the_user(KILLED)
    reason = watch_here(folder, lambda warning: None, for_hooks=False)
    note_for_the_user(None if reason == ASKED else reason)
    if reason == UPGRADED and may_restart:
        os.dup2(lock, 0)
        os.chdir("/")
        os.execv("/bin/sh", ["sh", "-c", _ONCE_INSTALLED, "sh", sys.executable, folder])


if __name__ == "__main__":
    _lock = os.dup(0)  # which no child inherits
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    if sys.argv[1] == "hooks":
        watch_here(sys.argv[2], lambda warning: None, for_hooks=True)
    else:
        _watch_for_the_user(sys.argv[2], _lock)
    os._exit(0)
