"""Opening the store for a command."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from gitsnap.cli.terminal import warn

if TYPE_CHECKING:
    from gitsnap.api.snapshots import Snapshots


def open_store(*, tell_interrupted: bool = True) -> Snapshots:
    from gitsnap.api.snapshots import Snapshots
    from gitsnap.store.workspace import UNFINISHED, Workspace

    snaps = Snapshots(os.curdir)
    with Workspace(snaps._place) as workspace:
        if tell_interrupted and workspace.tree_state.read(UNFINISHED):
            from gitsnap.store.unfinished import unfinished_operation

            if unfinished := unfinished_operation(workspace):
                record = unfinished[1]
                warn(f"{record.kind} {record.id} was interrupted; go back to before it with: git snap undo")
    return snaps
