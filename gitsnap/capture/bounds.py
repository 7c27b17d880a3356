"""The folders that a capture never enters: git folders, and those nested too deep."""

import os

from gitsnap.git.folders import GIT_FOLDER, GitFolders, is_git_folder
from gitsnap.repo.repo import Repo

TOO_DEEP = "nested too deep"
# Far beyond any real project, and well short of where git and Python's file functions give up.
MAX_DEPTH = 100


def git_folders(repo: Repo) -> GitFolders:
    """Return the work tree's git folders. The repository's and ours count whatever they look like."""
    places = (repo.git_dir, repo.shared.path, repo.environment.data_folder)
    own = {repo.relative(os.path.realpath(place)) for place in places}

    def judge(folder: str) -> bool:
        full = f"{repo.root}/{folder}"
        return folder in own or (is_git_folder(full) and not os.path.islink(full))

    return GitFolders(judge)


class Bounds:
    """Tells which paths are out of bounds, and collects the folders to list for them in `skipped`."""

    def __init__(self, *finders: GitFolders) -> None:
        self._finders = finders
        self.skipped: dict[str, str] = {}

    def folder_around(self, path: str) -> tuple[str, str] | None:
        """Return the closed folder that holds `path`, ending in a slash, and the reason."""
        too_deep = path.count("/") > MAX_DEPTH
        if too_deep:
            path = "/".join(path.split("/", MAX_DEPTH + 1)[:-1]) + "/"
        for finder in self._finders:
            if folder := finder.holding(path):
                return f"{folder}/", GIT_FOLDER
        return (path, TOO_DEEP) if too_deep else None

    def skips(self, path: str) -> bool:
        """Return whether `path` is out of bounds, and if so list its folder."""
        if found := self.folder_around(path):
            folder, reason = found
            self.skipped[folder] = reason
        return found is not None
