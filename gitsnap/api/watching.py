"""What the watcher needs beyond the public API. None of this is public."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from gitsnap.api.commands import CommandSnapshots
from gitsnap.api.work_tree import WorkTree
from gitsnap.capture.scanner import Scanner
from gitsnap.recorder.watcher_life import take_over
from gitsnap.repo.caller import Caller
from gitsnap.repo.repo import Repo
from gitsnap.repo.resident import ProgramsChanged as ProgramsChanged
from gitsnap.repo.watcher_process import KILLED as KILLED
from gitsnap.repo.watcher_process import LIMITED as LIMITED
from gitsnap.repo.watcher_process import STARTED as STARTED
from gitsnap.repo.watcher_process import STOPPED as STOPPED
from gitsnap.repo.watcher_process import claim_watcher as claim_watcher
from gitsnap.repo.watcher_process import note_for_the_user as note_for_the_user
from gitsnap.repo.watcher_process import watcher_folder as watcher_folder
from gitsnap.repo.watcher_process import write_log as write_log

if TYPE_CHECKING:
    from collections.abc import Mapping


class _ResidentWorkTree(WorkTree):
    def __init__(self, scanner: Scanner, caller: Caller) -> None:
        self.folder, self.location = caller.folder, scanner.repo.location
        self._scanner, self._caller = scanner, caller

    def _open(self, session: str | None) -> tuple[Repo, Caller]:
        return self._scanner.repo, self._caller.naming(session)

    @contextlib.contextmanager
    def scanning(self, session: str | None = None) -> Iterator[tuple[Scanner, Caller]]:
        with self.request(session) as (_, caller):
            yield self._scanner, caller


class ResidentSnapshots(CommandSnapshots):
    """`Snapshots` inside the watcher, for one caller. Its `variables` can only name a session."""

    def __init__(self, scanner: Scanner, folder: str, variables: Mapping[str, str]) -> None:
        self._work_tree = _ResidentWorkTree(scanner, Caller.from_variables(folder, variables))


def repo_at(folder: str) -> Repo:
    with WorkTree(folder).request() as (repo, _):
        return repo


def stored_by_dead_watcher(announced: Sequence[tuple[str, str]]) -> list[tuple[str, str]]:
    with WorkTree(os.curdir).request() as (repo, _):
        return take_over(repo, announced)
