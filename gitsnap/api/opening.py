"""Every call opens the store afresh, so objects of the API hold no process, lock or stale view."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

from gitsnap.store.workspace import Place, Workspace


@contextlib.contextmanager
def scanning(place: Place) -> Iterator[Workspace]:
    """For calls that will look at the work tree."""
    with Workspace(place) as workspace:
        workspace.scan_ahead()
        yield workspace
