"""What a restore would do to the lines of each file."""

import contextlib
from collections.abc import Callable, Iterator
from functools import partial

from gitsnap.errors import SnapError
from gitsnap.git.objects import Entry, git_mode
from gitsnap.git.patch import patch_bytes
from gitsnap.git.process import Git
from gitsnap.git.trees import file_stats, patch_tree
from gitsnap.model.changes import FileChange
from gitsnap.restore.contents import FileContent, RestoreContext
from gitsnap.restore.restoration import Restoration
from gitsnap.store.records import Version
from gitsnap.system.reading import NotReadable


def _present(context: RestoreContext, path: str) -> bytes:
    found = context.read(path)
    return found[1] if found else b""


@contextlib.contextmanager
def _both_trees(restoration: Restoration) -> Iterator[tuple[Git, str, str]]:
    """Yield git and two throwaway trees: the changed files as they are, and as they will be."""
    context, changes = restoration.context, restoration.changes
    with context.objects.scratch() as layer:
        stored = layer.sizes({side.oid for change in changes.values() for side in change if side})

        def entry(side: Version | FileContent, load: Callable[[], bytes]) -> Entry:
            if side.oid in stored:
                return Entry(git_mode(side.mode), side.oid)
            if len(data := load()) > context.repo.settings.max_file_size:
                raise NotReadable("too large")
            return Entry(git_mode(side.mode), layer.add_blob(data))

        before: dict[str, Entry | None] = {}
        after: dict[str, Entry | None] = {}
        for path, (old, new) in changes.items():
            # Whatever cannot be read is for the restore itself to refuse.
            with contextlib.suppress(NotReadable, SnapError):
                sides = old and entry(old, partial(_present, context, path)), new and entry(new, new.load)
                before[path.lstrip("/")], after[path.lstrip("/")] = sides
        old_tree, new_tree = (patch_tree(layer, layer.empty_tree, entries) for entries in (before, after))
        layer.flush()
        yield layer.git.without_index(), old_tree, new_tree


def file_changes(restoration: Restoration) -> tuple[FileChange, ...]:
    """Return each file that would change, with its line counts unless it is binary or too large."""
    if not restoration.changes:
        return ()
    with _both_trees(restoration) as (git, old_tree, new_tree):
        stats = file_stats(git, old_tree, new_tree, renames=False)
    counts = {stat.path: (stat.insertions, stat.deletions) for stat in stats}
    files = []
    for path, (old, new) in sorted(restoration.changes.items()):
        added, removed = counts.get(path.lstrip("/"), (None, None))
        status = "modified" if old and new else "added" if new else "deleted"
        files.append(FileChange(path=path, status=status, old_path=None, insertions=added, deletions=removed))
    return tuple(files)


def patch_of(restoration: Restoration) -> str:
    """Return the patch from the present files to the restored ones."""
    with _both_trees(restoration) as (git, old_tree, new_tree):
        return patch_bytes(git, old_tree, new_tree, (), ()).decode(errors="surrogateescape")
