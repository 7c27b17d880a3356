"""Pointing to the sessions that a plain folder had before it was renamed, or became a repository."""

import contextlib
import glob
import os
import shlex

from gitsnap.repo import state_files
from gitsnap.repo.finding import folder_store
from gitsnap.repo.repo import Repo
from gitsnap.repo.state import StateFile


def _inode(folder: str) -> str:
    return str(os.stat(folder).st_ino)


def note_folder(repo: Repo) -> None:
    """Write into a plain folder's store which folder it is for."""
    if not repo.in_repository:
        repo.state(state_files.RECORDED_FOLDER).write(f"{_inode(repo.root)} {repo.root}")


def warn_of_earlier_stores(repo: Repo) -> None:
    """Say where this folder's earlier sessions are. Call only while its own store has none."""
    if repo.in_repository and os.path.isdir(store := folder_store(repo.root, repo.environment)):
        repo.warn(f"this folder has sessions from before its git init: git snap fetch {shlex.quote(store)}")
    # Inodes are used again, so a match is only worth a hint.
    for store in glob.glob(f"{glob.escape(repo.environment.data_folder)}/{state_files.FOLDER_STORE.pattern}"):
        with contextlib.suppress(OSError):
            noted = StateFile(f"{store}/gitsnap", state_files.RECORDED_FOLDER.pattern).text()
            inode, _, folder = noted.partition(" ")
            if inode == _inode(repo.root) and not os.path.lexists(folder):
                repo.warn(
                    f"if this folder was {folder}, its sessions are in {store}; rename it back to use them"
                )
