"""A work tree's watcher as other processes see it: starting it, stopping it, and its log."""

import _socket
import contextlib
import os
import signal
import sys
import time

from gitsnap.errors import SnapError
from gitsnap.repo import state_files
from gitsnap.repo.repo import Repo
from gitsnap.repo.state import StateFile
from gitsnap.system.background import lock_if_free, start_behind
from gitsnap.system.sockets import connect, wake

STARTED, STOPPED, LIMITED = "started", "stopped", "limited"
LOG_NAME = "log"
KILLED = "it was killed, or the machine went down"
_MOST_LOG_BYTES = 16 << 10
_MOST_LINE = 500
_PATIENCE_SECONDS = 30


def watcher_folder(repo: Repo) -> str:
    return repo.state(state_files.WATCHER).path.rstrip("/")


def running_pid(repo: Repo) -> int | None:
    """Return the watcher's pid, 0 if its process cannot be seen from here, or None if there is no watcher."""
    if found := connect(watcher_folder(repo)):
        found[0].close()
    return found[1] if found else None


def require_watchable(repo: Repo) -> None:
    if repo.is_workspace:
        raise SnapError("cannot-watch", "a folder above several repositories is not watched", "watch in each")
    if repo.tracked_only:
        raise SnapError("cannot-watch", "a home or git folder is not watched", "work in a project's folder")


def claim_watcher(repo: Repo) -> int | None:
    """Return the lock that makes its holder the work tree's one watcher, or None if it is taken."""
    require_watchable(repo)
    folder = watcher_folder(repo)
    if not os.path.isdir(folder):
        repo.prepare_to_record()
        os.makedirs(folder, 0o700, exist_ok=True)
    return lock_if_free(f"{folder}/flock")


def start_watcher(repo: Repo, *, for_hooks: bool) -> None:
    """Start a watcher behind, unless there is one. It is not waited for."""
    if (lock := claim_watcher(repo)) is not None:
        try:
            command = [sys.executable, "-m", "gitsnap.watcher", "hooks" if for_hooks else "user"]
            environment = repo.environment
            variables = {**environment.variables}
            if "GIT_SNAP_DIR" in variables:  # it may be relative
                variables["GIT_SNAP_DIR"] = environment.data_folder
            start_behind([*command, repo.root], variables, lock)
        finally:
            os.close(lock)


def _has_gone(repo: Repo) -> bool:
    if (lock := lock_if_free(f"{watcher_folder(repo)}/flock")) is not None:
        os.close(lock)
    return lock is not None


def _has_answered(repo: Repo) -> bool:
    """Call the watcher, and wait for it to hang up. It takes no call until its first step is recorded."""
    if found := connect(watcher_folder(repo)):
        with contextlib.closing(found[0]) as link, contextlib.suppress(OSError):
            link.settimeout(None)
            link.shutdown(_socket.SHUT_WR)
            return not link.recv(1)
    return False


def await_watcher(repo: Repo) -> None:
    """Wait until a watcher that was just started is recording. Raise if it has ended instead."""
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while not _has_answered(repo):
        if _has_gone(repo) or time.monotonic() > deadline:
            cause = last_entry(repo, STOPPED) or "it does not answer"
            raise SnapError("cannot-watch", f"the watcher did not start: {cause}", "try: git snap watch")
        time.sleep(0.01)


def stop_watcher(repo: Repo) -> None:
    """End the watcher, if there is one, once it has finished what it is recording."""
    deadline, told = time.monotonic() + _PATIENCE_SECONDS, False
    while os.path.isdir(watcher_folder(repo)) and not _has_gone(repo):
        if not told and (pid := running_pid(repo)):
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGTERM)
            wake(pid)
            told = True
        if time.monotonic() > deadline:
            raise SnapError(
                "cannot-watch", "the watcher has not stopped", "see its pid with: git snap status"
            )
        time.sleep(0.01)
    repo.state(state_files.WATCHER_WANTED).remove()


def untold_stop(repo: Repo) -> str:
    """Return, once, why the watcher that the user left running is gone, if none has taken its place."""
    wanted = repo.state(state_files.WATCHER_WANTED)
    with contextlib.suppress(OSError):  # a reader who cannot note that it was told is not its owner
        if (reason := wanted.text()) and _has_gone(repo):
            wanted.remove()
            return reason
    return ""


def note_for_the_user(reason: str | None) -> None:
    """Keep, in the current folder, what to say once this watcher is gone; with None, nothing."""
    with contextlib.suppress(OSError):
        wanted = StateFile(os.curdir, os.path.basename(state_files.WATCHER_WANTED.pattern))
        wanted.remove() if reason is None else wanted.write(reason)


def write_log(kind: str, text: str) -> None:
    """Add a line to the log in the current folder, which is the watcher's even after its work tree moved."""
    now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    line = f"{now} {kind}: {' '.join(text.split())[:_MOST_LINE]}\n"
    with contextlib.suppress(OSError):
        log = StateFile(os.curdir, LOG_NAME)
        lines = log.read().splitlines(keepends=True)
        # However many faults follow, `status` needs the last start and stop.
        faults = [line for line in lines if line.split(b" ")[1:2] == [b"fault:"]]
        while sum(map(len, lines)) > _MOST_LOG_BYTES:
            lines.remove(faults.pop(0) if faults else lines[0])
        log.write(b"".join(lines) + line.encode(errors="backslashreplace"))


def _entries(repo: Repo) -> list[tuple[str, str]]:
    with contextlib.suppress(PermissionError):  # another user's
        lines = repo.state(state_files.WATCHER, LOG_NAME).text().splitlines()
        return [(head.rpartition(" ")[2], text) for head, _, text in (line.partition(": ") for line in lines)]
    return []


def last_entry(repo: Repo, kind: str) -> str | None:
    """Return the text of the newest line of this kind, if the newest watcher wrote one."""
    found = next((entry for entry in reversed(_entries(repo)) if entry[0] in (kind, STARTED)), None)
    return found[1] if found and found[0] == kind else None


def why_it_stopped(repo: Repo, *, running: bool) -> str | None:
    """Return why the last watcher to end did so."""
    entries = [entry for entry in _entries(repo) if entry[0] in (STARTED, STOPPED)]
    if running and entries:
        entries.pop()
    if not entries:
        return None
    return entries[-1][1] if entries[-1][0] == STOPPED else KILLED
