"""Keeping the file that a `run` prints to out of its snapshots.

It grows during every test run and every iteration, so no verdict would hold and no iteration could be undone.
"""

import contextlib
import os
import re
import stat

from gitsnap.git.rules import untracked_paths
from gitsnap.repo.repo import Repo
from gitsnap.repo.state import StateFile


def own_logs(repo: Repo) -> list[str]:
    """Return the untracked files that this process prints to. Behind a pipe, that is any empty `*.log`."""
    streams = []
    for descriptor in (1, 2):
        with contextlib.suppress(OSError):
            streams.append(os.fstat(descriptor))
    piped = any(stat.S_ISFIFO(stream.st_mode) for stream in streams)
    if repo.tracked_only or repo.is_workspace or not (piped or any(stat.S_ISREG(s.st_mode) for s in streams)):
        return []
    logs = []
    for path in untracked_paths(repo.git):
        with contextlib.suppress(OSError):
            info = os.lstat(f"{repo.root}/{path}")
            is_teed = piped and path.endswith(".log") and not info.st_size
            if "\n" not in path and (is_teed or any(os.path.samestat(info, s) for s in streams)):
                logs.append(path)
    return logs


def set_ignored(repo: Repo, paths: list[str], *, ignored: bool) -> None:
    """Add rules for these paths to `info/exclude`, or take the same out again."""
    literal = (re.sub(r"[][*?\\ ]", r"\\\g<0>", path) for path in paths)
    rules = os.fsencode("".join(f"\n# Until `git snap run` ends\n/{path}\n" for path in literal))
    file = StateFile(*os.path.split(os.path.realpath(f"{repo.shared.path}/info/exclude")))
    with repo.lock:
        file.write(file.read() + rules if ignored else file.read().replace(rules, b"", 1))
