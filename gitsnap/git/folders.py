"""Recognising git folders that are not called `.git`: bare repositories and separate git folders."""

from __future__ import annotations

import os
import re
from collections.abc import Callable

from gitsnap.git.objects import TREE, Objects
from gitsnap.git.rules import ancestors
from gitsnap.git.trees import TreeView
from gitsnap.system.reading import NotReadable, read_file

GIT_FOLDER = "git folder"
# Git wants `objects` and `refs`, but a tree holds no empty folder and a half-made repository may lack one.
_BESIDE_HEAD = ("objects", "refs", "config", "commondir")
_HEAD_CONTENT = rb"ref:\s*refs/|[0-9a-f]{40}"
_HEAD_BYTES = 256


def is_linked_work_tree(path: str) -> bool:
    """Return whether `git worktree add` made this folder."""
    try:
        pointer = read_file(f"{path}/.git", 1 << 13)
    except NotReadable:
        return False
    git_dir = os.fsdecode(pointer.data).removeprefix("gitdir: ").rstrip("\r\n") if pointer else ""
    return bool(git_dir) and os.path.isfile(os.path.join(path, git_dir, "commondir"))


def is_git_folder(folder: str) -> bool:
    """Return whether the folder at this absolute path holds a repository's own files."""
    # Asked first, since the watcher resolves each path that it opens, which is slow.
    if not os.access(f"{folder}/HEAD", os.F_OK):
        return False
    try:
        with open(os.open(f"{folder}/HEAD", os.O_RDONLY | os.O_NONBLOCK), "rb", buffering=0) as head:
            content = head.read(_HEAD_BYTES) or b""
    except OSError:
        return False
    return bool(re.match(_HEAD_CONTENT, content)) and any(
        os.path.lexists(f"{folder}/{name}") for name in _BESIDE_HEAD
    )


class GitFolders:
    """Finds the git folder that a path lies in, judging each folder once."""

    def __init__(self, judge: Callable[[str], bool]) -> None:
        self._judge = judge
        self._outermost: dict[str, str | None] = {"": None}

    @classmethod
    def in_tree(cls, objects: Objects, view: TreeView) -> GitFolders:
        """Return the git folders that a tree holds as plain files, as the first release's snapshots can."""

        def judge(folder: str) -> bool:
            head = view.entry(f"{folder}/HEAD")
            if head is None or head.mode == TREE:
                return False
            found = next(objects.reader.read([head.oid], _HEAD_BYTES))
            return bool(found and re.match(_HEAD_CONTENT, found.data)) and any(
                view.entry(f"{folder}/{name}") for name in _BESIDE_HEAD
            )

        return cls(judge)

    def holding(self, path: str) -> str | None:
        """Return the outermost git folder above `path`, without a closing slash, or None."""
        unjudged = []
        outermost = None
        for folder in ancestors(path):
            if folder in self._outermost:
                outermost = self._outermost[folder]
                break
            unjudged.append(folder)
        for folder in reversed(unjudged):
            outermost = outermost or (folder if self._judge(folder) else None)
            self._outermost[folder] = outermost
        return outermost
