"""Opening the current folder's sessions for a command."""

import contextlib
import os
from collections.abc import Iterator

from gitsnap.api.commands import CommandSnapshots
from gitsnap.cli.terminal import warn
from gitsnap.errors import SnapError
from gitsnap.render.text import short_id

_scanning: list[CommandSnapshots] = []


def scan_ahead() -> None:
    """Have git scan while click is imported, for a command that is sure to look at the work tree."""
    with contextlib.suppress(SnapError, OSError):  # the command meets the same error, and reports it
        snaps = CommandSnapshots(os.curdir)
        snaps.scan_ahead()
        _scanning.append(snaps)


@contextlib.contextmanager
def opened_as(snaps: CommandSnapshots) -> Iterator[None]:
    """Have the command in this block use these, as the watcher does with its own."""
    _scanning.append(snaps)
    try:
        yield
    finally:
        _scanning.clear()


def warn_of_past_state(snaps: CommandSnapshots, *, despite_later_work: bool) -> None:
    if command := snaps.way_back_from_the_past(despite_later_work=despite_later_work):
        warn(f"a bisect or test --at was cut off, and left a past state here; go back with: {command}")


def open_snapshots(*, tell_interrupted: bool = True, tell_unwatched: bool = True) -> CommandSnapshots:
    snaps = _scanning.pop() if _scanning else CommandSnapshots(os.curdir)
    if tell_interrupted and (restore := snaps.interrupted_restore()):
        warn(f"{short_id(restore)} was interrupted; go back to before it with: git snap undo")
    elif tell_interrupted:
        warn_of_past_state(snaps, despite_later_work=False)
    if tell_unwatched and (reason := snaps.untold_watcher_stop()):
        warn(f"your watcher has stopped: {reason}; to record edits again, run: git snap watch --detach")
    return snaps
