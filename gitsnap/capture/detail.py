"""The lists of paths that a snapshot's record holds beside its trees."""

import os

from gitsnap.capture.changes import ChangedFiles
from gitsnap.capture.untracked import RUN_LOG
from gitsnap.git.objects import Entry
from gitsnap.git.status import WorkTreeStatus
from gitsnap.store.codec import storable_time
from gitsnap.store.records import Detail, IndexEntry, Skip


def describe_changes(
    status: WorkTreeStatus, files: ChangedFiles, hidden: dict[str, Entry], withheld: dict[str, str]
) -> Detail:
    """Return a detail that says how the tracked paths have changed."""
    tracked = status.tracked.items()
    hidden_edits = sorted(path for path, entry in hidden.items() if files.entries.get(path, entry) != entry)
    unstaged = {*(path for path, change in tracked if change.unstaged), *status.conflicts, *hidden_edits}
    return Detail(
        staged=tuple(path for path, change in tracked if change.staged),
        unstaged=tuple(sorted(unstaged)),
        exact=tuple(sorted(files.exact.values())),
        conflicts=tuple(
            IndexEntry(path, entry.mode, entry.oid, stage)
            for path, stages in status.conflicts.items()
            for stage, entry in enumerate(stages, 1)
            if entry and path not in withheld
        ),
        intent_to_add=tuple(path for path, change in tracked if change.intent_to_add),
        hidden_edits=tuple(hidden_edits),
        withheld=tuple(sorted(withheld)),
    )


def withheld_warning(withheld: dict[str, str], skipped: dict[str, str]) -> tuple[str, ...]:
    """Return a warning of the index entries that were left out although their files are not skipped."""
    paths = sorted(withheld.keys() - skipped.keys())
    if not paths:
        return ()
    more = f", nor are those of {len(paths) - 1} more" if len(paths) > 1 else ""
    return (f"the staged version of {paths[0]} is not recorded ({withheld[paths[0]]}){more}",)


def describe_skip(root: str, path: str, reason: str) -> Skip:
    if reason == RUN_LOG:  # its growth must not count as a change
        return Skip(path, reason)
    try:
        info = os.lstat(f"{root}/{path}")
    except OSError:
        return Skip(path, reason)
    return Skip(path, reason, 0 if path.endswith("/") else info.st_size, storable_time(info.st_mtime))
