"""Changing the user's own index. Only restores that were asked to do so come here."""

import os
from collections.abc import Collection, Sequence

from gitsnap.errors import SnapError
from gitsnap.git.objects import Entry, Objects
from gitsnap.git.process import nul_joined
from gitsnap.git.rules import index_info

# Git has stages 0 to 3. This one marks `git add --intent-to-add`.
INTENT_TO_ADD = 4


def require_unlocked(git_dir: str) -> None:
    if os.path.exists(f"{git_dir}/index.lock"):
        raise SnapError(
            "index-locked", "another git command holds the index", "try again when it has finished"
        )


def replace_entries(
    objects: Objects, paths: Collection[str], entries: Sequence[tuple[str, int, str, int]]
) -> None:
    """Give `paths` exactly these (path, mode, oid, stage) entries in the index."""
    git = objects.git.as_user()
    nothing = Entry(0, "0" * objects.format.hex_length)
    staged = [(path, Entry(mode, oid), stage) for path, mode, oid, stage in entries if stage != INTENT_TO_ADD]
    removed = [(path, nothing, 0) for path in paths]
    git.run("update-index", "-z", "--index-info", feed=index_info(removed + staged))
    intended = [p for p, *_, stage in entries if stage == INTENT_TO_ADD and os.path.lexists(f"{git.cwd}/{p}")]
    if intended:
        command = ("add", "--intent-to-add", "--force", "--pathspec-from-file=-", "--pathspec-file-nul")
        git.with_env(GIT_LITERAL_PATHSPECS="1").run(*command, feed=nul_joined(intended))


def mark_sparse(objects: Objects, paths: Collection[str]) -> None:
    """Mark as skip-worktree those of these absent files that the sparse checkout leaves out."""
    git = objects.git.as_user().with_env(GIT_LITERAL_PATHSPECS="1")
    tracked = set(git.fields("ls-files", "-z")).intersection(paths)
    if not tracked:
        return
    # `rm` passes over what lies outside the patterns. Before 2.41, git has no plainer way to ask.
    ask = ("rm", "--dry-run", "--cached", "--force", "--pathspec-from-file=-", "--pathspec-file-nul")
    inside = git.attempt(*ask, feed=nul_joined(tracked)).out
    outside = [path for path in tracked if os.fsencode(f"rm '{path}'\n") not in inside]
    git.run("update-index", "--skip-worktree", "-z", "--stdin", feed=nul_joined(outside))
