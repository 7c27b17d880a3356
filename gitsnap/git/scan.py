"""Starting the scan, on a private copy of the index that keeps git's untracked cache warm.

This module is light on purpose: the scan runs while the rest of the program is imported.
"""

import contextlib
import os
import subprocess
import time
from typing import NamedTuple

from gitsnap.git.process import Git
from gitsnap.system.reading import has_coarse_times

_STATUS = (
    *("status", "--porcelain=v2", "-z", "--branch", "--no-ahead-behind", "--no-renames"),
    "--ignore-submodules=dirty",
)
# Rewriting the copy costs a third of a scan, so its caches are saved only now and then.
_REFRESH_SECONDS = 60
_RACY_SECONDS = 2


class Scan(NamedTuple):
    """A running `git status`. `index_key` changes with the index. Only a `locked` one may update caches."""

    git: Git
    started_ns: int
    index_key: str
    locked: bool
    status: subprocess.Popen[bytes]

    def has_its_index(self) -> bool:
        return os.path.exists(self.git.env.get("GIT_INDEX_FILE", self.git.cwd))

    def start_listing(self) -> subprocess.Popen[bytes]:
        return self.git.start("ls-files", "-z", "-v", "--stage")


def start_scan(git: Git, git_dir: str, copies: str | None, *, warm: bool, tracked_only: bool) -> Scan:
    """Start a scan on a copy of the index in the locked folder `copies`, or with None on the user's own."""
    # The untracked cache, which `warm` turns on, is used only when the setting matches the command line.
    git = git.with_config("status.showUntrackedFiles=all", "status.showStash=false")
    started, key, refresh = time.time_ns(), "", False
    with contextlib.suppress(FileNotFoundError), open(f"{git_dir}/index", "rb") as index:
        info = os.fstat(index.fileno())
        checksum = os.pread(index.fileno(), 12, max(0, info.st_size - 12)).hex()
        key = f"{info.st_ino:x}-{info.st_mtime_ns:x}-{info.st_size:x}-{checksum}"
        if copies is not None:
            copy = f"{copies}/index-{key}"
            refresh = _needs_refresh(copy, info.st_mtime)
            if not os.path.exists(copy):
                _replace_copies(copies, copy, index.read(), info.st_mtime_ns)
            git = git.with_env(GIT_INDEX_FILE=copy)
            if warm and not has_coarse_times(os.stat(git.cwd)):
                git = git.with_config("core.untrackedCache=true")
    command = (*_STATUS, f"--untracked-files={'no' if tracked_only else 'all'}")
    status = git.with_env(GIT_OPTIONAL_LOCKS=str(int(refresh))).start(*command)
    return Scan(git, started, key, locked=copies is not None, status=status)


def _needs_refresh(copy: str, source_time: float) -> bool:
    try:
        written = os.stat(copy).st_mtime
    except FileNotFoundError:
        return False  # an index that changes at every scan is not worth warming
    with contextlib.suppress(FileNotFoundError):
        os.unlink(f"{copy}.lock")
    return written < source_time + _RACY_SECONDS or time.time() - written > _REFRESH_SECONDS


def _replace_copies(folder: str, copy: str, content: bytes, mtime_ns: int) -> None:
    remove_copies(folder)
    draft = f"{folder}/index-new"
    with open(draft, "wb") as file:
        file.write(content)
    # Git re-reads files as new as the index; a later mtime would hide same-second edits.
    os.utime(draft, ns=(mtime_ns, mtime_ns))
    os.replace(draft, copy)


def remove_copies(folder: str) -> None:
    for name in os.listdir(folder):
        if name.startswith("index-"):
            os.unlink(f"{folder}/{name}")
