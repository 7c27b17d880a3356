"""A merge or a rebase that has stopped before its commit, as at a conflict."""

import contextlib
import os

from gitsnap.git.history import existing
from gitsnap.git.process import Git
from gitsnap.git.trees import differences

PendingMerge = tuple[str, str]


def pending_merge(git_dir: str, head: str | None) -> PendingMerge | None:
    """Return the commit that is being taken in, and a revision that has all which came before its changes."""
    # REBASE_HEAD can outlast its rebase.
    rebasing = any(os.path.isdir(f"{git_dir}/rebase-{backend}") for backend in ("merge", "apply"))
    for name in ("MERGE_HEAD", "REBASE_HEAD") if rebasing else ("MERGE_HEAD",):
        with contextlib.suppress(OSError), open(f"{git_dir}/{name}", errors="replace") as file:
            if head and (commit := file.readline().strip()).isalnum():
                return commit, head if name == "MERGE_HEAD" else f"{commit}^"
    return None


def merged_paths(git: Git, merge: PendingMerge, empty_tree: str) -> set[str]:
    """Return the paths that the merge brings changes to."""
    if not existing(git, merge[:1]):
        return set()
    base = git.attempt("merge-base", *merge).out.decode().strip()
    return {path for path, *_ in differences(git, base or empty_tree, merge[0])}
