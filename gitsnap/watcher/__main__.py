"""A watcher behind: `python -m gitsnap.watcher hooks|user FOLDER`, with its lock as standard input."""

import os
import sys

from gitsnap.watcher.server import watch_here

if __name__ == "__main__":
    _lock = os.dup(0)  # which no child inherits
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    watch_here(sys.argv[2], lambda warning: None, for_hooks=sys.argv[1] == "hooks")
    os._exit(0)
