"""The index as a tree, and which of its entries a snapshot must not hold."""

from collections.abc import Mapping

from gitsnap.capture.untracked import EXCLUDED, SECRET
from gitsnap.git.objects import GITLINK, Entry, Objects
from gitsnap.git.rules import fsck_accepts
from gitsnap.git.status import WorkTreeStatus
from gitsnap.git.trees import TreeView
from gitsnap.policy import Settings, fsck_inspects, is_safe_path, is_secret_name
from gitsnap.system.reading import TOO_LARGE


def rejected_in_index(objects: Objects, status: WorkTreeStatus) -> set[str]:
    """Return the staged paths that `git fsck` would complain of in a tree."""
    return {
        path
        for path, change in status.tracked.items()
        if change.staged
        and (entry := change.in_index)
        and entry.mode != GITLINK
        and fsck_inspects(path)
        and not fsck_accepts(objects, path, entry.mode, objects.blob(entry.oid))
    }


def staged_changes(status: WorkTreeStatus, rejected: set[str]) -> dict[str, Entry | None]:
    """Return what turns HEAD's tree into the index. A path in conflict keeps HEAD's entry."""
    return {
        path: change.in_index
        for path, change in status.tracked.items()
        if (change.staged or change.intent_to_add) and path not in rejected and is_safe_path(path)
    }


def new_secrets(status: WorkTreeStatus, head: TreeView) -> set[str]:
    """Return the secret-like paths that are in the index but not in HEAD."""
    # `git add -A` stages a file unseen, so only a commit shows that it is meant to be shared.
    added = [
        path
        for path, change in status.tracked.items()
        if change.head is None and (change.in_index or change.intent_to_add)
    ]
    return {path for path in (*added, *status.conflicts) if is_secret_name(path) and not head.file(path)}


def withheld_entries(
    objects: Objects,
    settings: Settings,
    status: WorkTreeStatus,
    *,
    skipped: Mapping[str, str],
    secrets: set[str],
    captured: Mapping[str, Entry | None],
) -> dict[str, str]:
    """Return {path: reason} for the index entries to leave out, whether or not their files still exist."""
    versions = {
        **{path: (c.in_index,) for path, c in status.tracked.items() if c.staged and c.in_index},
        **status.conflicts,
    }
    excluded = settings.excluded
    withheld: dict[str, str] = {}
    unmeasured: list[tuple[str, str]] = []
    for path, entries in versions.items():
        if path in skipped:
            withheld[path] = skipped[path]
        elif excluded(path):
            withheld[path] = EXCLUDED
        elif path in secrets:
            withheld[path] = SECRET
        else:
            unmeasured += [
                (path, entry.oid)
                for entry in entries
                if entry and entry.mode != GITLINK and entry != captured.get(path)
            ]
    large = objects.larger_than(settings.max_file_size, {oid for _, oid in unmeasured})
    return withheld | {path: TOO_LARGE for path, oid in unmeasured if oid in large}
