"""The work trees of a clone that sessions were recorded in."""

import os

from gitsnap.git.discover import Location
from gitsnap.repo import state_files
from gitsnap.repo.cleanup import state_folders
from gitsnap.repo.repo import Repo
from gitsnap.repo.state import StateFile


def work_trees(repo: Repo) -> dict[str, Location | None]:
    """Return those that still exist, by token. None stands for one whose folder git does not record."""
    found: dict[str, Location | None] = {}
    for folder in state_folders(repo):
        git_dir = os.path.dirname(folder)
        token = StateFile(folder, state_files.TREE_TOKEN.pattern).token()
        if git_dir == repo.git_dir:
            found[token] = repo.location
            continue
        is_main = git_dir == repo.shared.path
        dot_git = (
            git_dir
            if is_main
            else os.path.join(git_dir, StateFile(git_dir, "gitdir").text().removesuffix("\n"))
        )
        root, name = os.path.split(os.path.normpath(dot_git))
        if name == ".git" and os.path.exists(dot_git):
            found[token] = repo.location._replace(root=root, git_dir=git_dir)
        elif is_main:
            found[token] = None
    return found
