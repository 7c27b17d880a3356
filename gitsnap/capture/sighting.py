"""The part of a scan that a look needs: which files may differ from HEAD."""

from gitsnap.capture.bounds import Bounds
from gitsnap.capture.capture import Sighting
from gitsnap.capture.finishing import FinishedScan
from gitsnap.capture.specials import Walk
from gitsnap.capture.untracked import FORMERLY_IGNORED, RUN_LOG, TOO_MANY, Selection
from gitsnap.git.objects import Entry
from gitsnap.git.status import WorkTreeStatus
from gitsnap.policy import is_safe_path
from gitsnap.system.reading import TEMPORARY_NAME

_UNWATCHED = (FORMERLY_IGNORED, RUN_LOG, TOO_MANY)


def sighting_of(
    scan: FinishedScan,
    status: WorkTreeStatus,
    selection: Selection,
    hidden: dict[str, Entry],
    walk: Walk,
    bounds: Bounds,
) -> Sighting:
    """Return what a scan found, without what no look may read."""
    unwatched = {path for path, reason in selection.skipped.items() if reason in _UNWATCHED}
    paths = {*status.tracked, *status.conflicts, *hidden, *selection.listed} - unwatched
    uncommitted = frozenset(
        path
        for path in paths
        if is_safe_path(path) and not path.endswith(TEMPORARY_NAME) and not bounds.folder_around(path)
    )
    return Sighting(
        scan.started_ns,
        status.head,
        uncommitted,
        frozenset(walk.protected),
        walk.ignored_folders,
        logs=selection.logs,
    )
