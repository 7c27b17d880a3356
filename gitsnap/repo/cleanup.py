"""Removing state files, as `state_files` declares."""

import glob
import re
from collections.abc import Collection

from gitsnap.repo import state_files
from gitsnap.repo.repo import Repo
from gitsnap.repo.state import StateFile


def state_folders(repo: Repo) -> list[str]:
    """Return the state folders of all the repository's work trees, always in the same order."""
    linked = glob.glob(f"{glob.escape(repo.shared.path)}/worktrees/*/gitsnap")
    return sorted({repo.state_folder(state_files.CLONE), repo.state_folder(state_files.WORK_TREE), *linked})


def files_cleaned(repo: Repo, cleanup: str) -> list[StateFile]:
    """Return the files with this clean-up that exist in any work tree."""
    patterns = [file.pattern for file in state_files.ALL if file.cleanup == cleanup]
    return [
        StateFile(folder, name)
        for folder in state_folders(repo)
        for name in {name for pattern in patterns for name in glob.glob(pattern, root_dir=folder)}
    ]


def forget_caches(repo: Repo) -> None:
    """Remove the caches, which vouch for objects that may be gone."""
    for state in files_cleaned(repo, state_files.AS_A_CACHE):
        state.remove()


def forget_log_rows(repo: Repo) -> None:
    """Remove what `log` remembers in each work tree, which holds prompts."""
    for folder in state_folders(repo):
        StateFile(folder, state_files.LOG_CACHE.pattern).remove()


def forget_inner_caches(repo: Repo) -> None:
    """Remove the caches that vouch for the content of inner repositories."""
    for folder in state_folders(repo):
        for kind in (state_files.INNER_CACHE, state_files.INNER_STATE_CACHE):
            for name in glob.glob(kind.pattern, root_dir=folder):
                StateFile(folder, name).remove()


def forget_sessions(repo: Repo, uids: Collection[str]) -> None:
    """Remove the files that speak of these sessions."""
    for state in files_cleaned(repo, state_files.WITH_ITS_SESSION):
        if any(word in uids for word in re.findall(r"[0-9a-f]{16,}", f"{state.name} {state.text()}")):
            state.remove()
