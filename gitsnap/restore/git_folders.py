"""The git folders that a restore must keep out of: those that exist, and those that it would make."""

import contextlib
import os
from collections.abc import Callable, Mapping
from pathlib import Path

from gitsnap.git.folders import GitFolders, is_git_folder
from gitsnap.git.rules import ancestors
from gitsnap.policy import is_safe_path
from gitsnap.repo.repo import Repo
from gitsnap.system.temporary import temporary_folder

_HEAD_BYTES = 256


def git_folders(repo: Repo, written: Mapping[str, Callable[[], bytes]]) -> GitFolders:
    """Return the git folders on disk, now or once `written` is there. Paths may be absolute."""
    own = {repo.git_dir, repo.shared.path}
    own.update([os.path.realpath(folder) for folder in own])
    new_names: dict[str, dict[str, str]] = {}
    for path in written:
        for child in (path, *ancestors(path)):
            folder, _, name = child.rpartition("/")
            if name in new_names.setdefault(folder, {}):
                break
            new_names[folder][name] = child

    def judge(folder: str) -> bool:
        full = os.path.join(repo.root, folder)
        if full in own or not is_safe_path(os.path.basename(folder)):
            return True
        if is_git_folder(full) and not os.path.islink(full):
            return True
        names = new_names.get(folder, {})
        heads = [written[path] for name, path in names.items() if name.upper() == "HEAD" and path in written]
        if names and os.path.isfile(f"{full}/HEAD"):
            heads.append(lambda: _start_of(f"{full}/HEAD"))
        return any(_would_be_git_folder(full, head(), set(names)) for head in heads)

    return GitFolders(judge)


def _start_of(path: str) -> bytes:
    with contextlib.suppress(OSError), open(path, "rb") as file:
        return file.read(_HEAD_BYTES)
    return b""


def _would_be_git_folder(folder: str, head: bytes, names: set[str]) -> bool:
    """Judge a model of the folder that has this HEAD, and these names beside its present ones."""
    if head.startswith(b"refs/"):  # git also takes a symlink for HEAD
        head = b"ref: " + head
    with contextlib.suppress(OSError):
        names.update(os.listdir(folder))
    with temporary_folder() as model:
        for name in names:
            Path(model, name).touch()
        Path(model, "HEAD").write_bytes(head[:_HEAD_BYTES])
        return is_git_folder(model)
