"""Finding the file that a `run` prints to, which snapshots must skip.

It grows during every test run and every iteration, so no verdict would hold and no iteration could be undone.
"""

import contextlib
import os
import stat

from gitsnap.git.rules import tracked_paths, untracked_paths
from gitsnap.repo.repo import Repo
from gitsnap.system.pipes import teed_files


def own_logs(repo: Repo) -> list[str]:
    """Return the files that this process prints to and git does not ignore, also through `tee`.

    Other readers of a pipe are not followed, so behind one any empty, untracked `*.log` counts too.
    """
    streams = []
    for descriptor in (1, 2):
        with contextlib.suppress(OSError):
            streams.append(os.fstat(descriptor))
    piped = any(stat.S_ISFIFO(stream.st_mode) for stream in streams)
    if repo.tracked_only or repo.is_workspace or not (piped or any(stat.S_ISREG(s.st_mode) for s in streams)):
        return []
    streams += [file for stream in streams if stat.S_ISFIFO(stream.st_mode) for file in teed_files(stream)]
    logs, untracked = [], set(untracked_paths(repo.git))
    for path in (*sorted(untracked), *tracked_paths(repo.git)):
        with contextlib.suppress(OSError):
            info = os.lstat(f"{repo.root}/{path}")
            is_teed = piped and path.endswith(".log") and path in untracked and not info.st_size
            if is_teed or any(os.path.samestat(info, stream) for stream in streams):
                logs.append(path)
    return logs
