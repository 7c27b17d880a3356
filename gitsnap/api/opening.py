"""Every call opens the store afresh, so objects of the API hold no process, lock or stale view."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator

from gitsnap.errors import SnapError
from gitsnap.store.workspace import UNFINISHED, Place, Workspace, find_place

_anticipated: list[Workspace] = []


def anticipate() -> None:
    """For the executable alone, when its command is sure to scan: git works while click is imported."""
    with contextlib.suppress(SnapError, OSError):  # the command meets the same error, and reports it
        workspace = Workspace(find_place(os.curdir))
        if not workspace.tree_state.read(UNFINISHED):  # telling of that needs the lock that a scan holds
            workspace.scan_ahead()
            _anticipated.append(workspace)


def place_of(path: str) -> Place:
    return _anticipated[0].place if _anticipated and path == os.curdir else find_place(path)


@contextlib.contextmanager
def scanning(place: Place) -> Iterator[Workspace]:
    """For calls that will look at the work tree."""
    with _anticipated.pop() if _anticipated else Workspace(place) as workspace:
        workspace.scan_ahead()
        yield workspace
