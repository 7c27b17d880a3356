"""Where things stand."""

import contextlib
import glob
import os

from gitsnap.errors import SnapError
from gitsnap.git.history import disk_usage
from gitsnap.history.listing import session_infos
from gitsnap.model.base import moment
from gitsnap.model.status import AgentHooks, Status, Watcher
from gitsnap.repo import state_files
from gitsnap.repo.caller import Caller
from gitsnap.repo.repo import Repo
from gitsnap.repo.watcher_process import LIMITED, last_entry, running_pid, why_it_stopped
from gitsnap.sessions.crashes import is_abandoned
from gitsnap.sessions.nesting import session_to_report
from gitsnap.store.catalog import read_catalog
from gitsnap.store.names import REF_PREFIX
from gitsnap.store.unfinished import unfinished_operation


def _folder_bytes(folder: str) -> int:
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with contextlib.suppress(OSError):
                total += os.lstat(f"{parent}/{name}").st_size
    return total


def _hooks_that_fired(repo: Repo) -> tuple[AgentHooks, ...]:
    prefix = repo.state(state_files.RECENT_EVENTS).path
    return tuple(
        AgentHooks(
            agent=path.removeprefix(prefix), last_fired_at=moment(os.stat(path).st_mtime_ns // 1_000_000)
        )
        for path in sorted(glob.glob(f"{glob.escape(prefix)}*"))
    )


def watcher_state(repo: Repo) -> Watcher:
    pid = running_pid(repo)
    running = pid is not None
    warning = last_entry(repo, LIMITED) if running else None
    return Watcher(
        running=running,
        pid=pid or None,
        last_stop=why_it_stopped(repo, running=running),
        warning=warning or None,
    )


def status(repo: Repo, caller: Caller) -> Status:
    catalog = read_catalog(repo.shared)
    infos = session_infos(repo, catalog)
    open_here = tuple(info.name for info in infos if info.state == "open" and info.origin == "here")
    current = None
    with contextlib.suppress(SnapError):  # none, or one that is listed as unreadable
        current = session_to_report(repo, caller).name
    unfinished = unfinished_operation(repo)
    return Status(
        work_tree=repo.root,
        in_repository=repo.in_repository,
        session=next((info for info in infos if info.name == current), None),
        session_count=len(infos),
        open_sessions=open_here,
        abandoned_sessions=tuple(name for name in open_here if is_abandoned(repo, catalog.headers[name])),
        unreadable_sessions=tuple(info.name for info in infos if info.state == "unreadable"),
        interrupted=f"{unfinished[0].name}/{unfinished[1].id}" if unfinished else None,
        last_hook_error=repo.state(state_files.HOOK_ERROR).text() or None,
        shared_bytes=disk_usage(repo.git, REF_PREFIX) if infos else 0,
        private_bytes=_folder_bytes(repo.private.path),
        agents=_hooks_that_fired(repo),
        watcher=watcher_state(repo),
    )
