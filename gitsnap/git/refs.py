"""Listing refs, and moving several in one compare-and-swap transaction."""

import contextlib
import errno
import os
import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

from gitsnap.errors import SnapError, from_os_error
from gitsnap.git.process import Git, failure, finish, lines_of
from gitsnap.system.writing import free_bytes

# Git holds a ref's lock for milliseconds, so one this old was left by a crash.
STALE_LOCK_SECONDS = 2.0
_PATIENCE_SECONDS = 10.0
# Flushing more new refs one by one would hold the lock for seconds. Only a fetch makes so many, and git's
# own does not flush them either.
_MOST_FLUSHED = 100


class Move(NamedTuple):
    """A change of one ref. None stands for a ref that does not exist."""

    ref: str
    old: str | None
    new: str | None


def list_refs(git: Git, *patterns: str) -> dict[str, str]:
    listing = git.text("for-each-ref", "--format=%(refname) %(objectname)", *patterns)
    return dict(line.split(" ") for line in listing.split("\n") if line)


def move_refs(
    git: Git,
    common_dir: str,
    moves: Sequence[Move],
    *,
    lock: int,
    prepare: Callable[[], None] = lambda: None,
    meanwhile: Callable[[], object] = lambda: None,
) -> None:
    """Call `prepare`, while git starts, and then move all the refs or none. `meanwhile` runs as git does.

    Hold the store's lock: only then can a ref's lock file be judged stale.
    """
    commands = [_command(move) for move in moves if move.old != move.new]
    if not commands:
        return prepare()
    git = git.with_config("core.logAllRefUpdates=false")  # a reflog would keep purged records alive
    git = git.with_config("core.fsyncMethod=fsync")  # on macOS, git's default stops at the drive's cache
    if sum(move.old is None for move in moves) > _MOST_FLUSHED:
        git = git.with_config("core.fsync=none")
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while True:
        # Without the closing `commit`, input cut short by a crash is rolled back.
        feed = lines_of(["start", *commands, "commit"])
        with git.start("update-ref", "--no-deref", "--stdin", outlive_with=lock) as process:
            prepare()
            assert process.stdin is not None
            with contextlib.suppress(BrokenPipeError):  # git says why
                feed = feed[os.write(process.stdin.fileno(), feed) :]
            meanwhile()
            result = finish(process, feed)
        if result.code == 0:
            return None
        if "but expected" in result.err or "already exists" in result.err:
            raise SnapError("ref-moved", "a snapshot ref was moved by another program", "try again")
        if "couldn't write" in result.err and free_bytes(common_dir) < 1 << 20:  # git does not say why
            raise from_os_error(OSError(errno.ENOSPC, ""))
        busy = "File exists" in result.err or "cannot lock references" in result.err
        if not busy or time.monotonic() > deadline:
            raise failure("update-ref", result.err)
        for move in moves:
            _remove_if_stale(f"{common_dir}/{move.ref}.lock")
        time.sleep(0.05)


def _command(move: Move) -> str:
    if move.old is None:
        return f"create {move.ref} {move.new}"
    if move.new is None:
        return f"delete {move.ref} {move.old}"
    return f"update {move.ref} {move.new} {move.old}"


def _remove_if_stale(path: str) -> None:
    with contextlib.suppress(FileNotFoundError, NotADirectoryError):
        if abs(time.time() - os.stat(path).st_mtime) > STALE_LOCK_SECONDS:
            os.unlink(path)
