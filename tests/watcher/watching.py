"""Watchers for tests: real processes, and residents in the test's own."""

import contextlib
import os
import signal
import socket
import time
from pathlib import Path

from gitsnap.api.environment import read_environment
from gitsnap.api.watching import claim_watcher, repo_at
from gitsnap.recorder.delivery import deliver
from gitsnap.recorder.resident import Resident
from gitsnap.system.background import lock_if_free
from gitsnap.system.sockets import connect

# With this set, hooks start their watchers, and the scripted agent's events go through a resident.
WITH_WATCHER = bool(os.environ.get("GITSNAP_TEST_WATCHER"))
_residents = {}


def until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def until_idle(repo):
    """Wait until a watcher listens and its first scan is over, and return its pid."""
    link, pid = until(lambda: connect(str(repo.git_path("gitsnap/watcher"))))
    with contextlib.closing(link):
        link.settimeout(60)
        link.shutdown(socket.SHUT_WR)
        link.recv(1)
    return pid


def resident_of(repo):
    """One that lasts until `end_watchers`. It holds the lock, so that hooks start no other."""
    key = os.getpid(), repo.path
    if key not in _residents:
        opened = repo_at(str(repo.path))
        lock = claim_watcher(opened)
        _residents[key] = Resident(opened.location, opened.environment, opens_sessions=True), lock
    return _residents[key][0]


def through_events(repo, event):
    environment = read_environment()
    if (repo.path / ".git").exists() and (resident := resident_of(repo)).may_record(event):
        resident.scanner.catch_up()
        return resident.deliver(event, environment.variables)
    return deliver(event, environment)


def end_watchers(folder):
    """End the watchers of all work trees below the folder."""
    while _residents:
        _, (resident, lock) = _residents.popitem()
        resident.close()
        if lock is not None:
            os.close(lock)

    def has_ended(place):
        if found := connect(place):
            found[0].close()
            if found[1]:
                os.kill(found[1], signal.SIGKILL)
        if (lock := lock_if_free(f"{place}/flock")) is not None:
            os.close(lock)
        return lock is not None

    for place, _, names in os.walk(folder):
        if place.endswith("/gitsnap/watcher") and "flock" in names:
            until(lambda place=place: has_ended(place))
