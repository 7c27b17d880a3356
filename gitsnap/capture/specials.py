"""What `git status` passes over in silence: FIFOs, sockets, devices and folders that it cannot open."""

import os

from gitsnap.capture.bounds import Bounds
from gitsnap.git.process import Git
from gitsnap.git.rules import ignored
from gitsnap.system.reading import SPECIAL, UNREADABLE, is_settled

# ctime, subfolders, special files. A folder is listed again only when its ctime has moved.
Folder = tuple[int, tuple[str, ...], tuple[str, ...]]
_CTIME = 0


def find_specials(
    git: Git, bounds: Bounds, known: dict[str, Folder], started_ns: int
) -> tuple[dict[str, str], dict[str, Folder]]:
    """Return {path: reason} for the special files, and the folders to pass as `known` next time."""
    found: dict[str, str] = {}
    folders: dict[str, Folder] = {}
    pending = [""]
    root = git.cwd + "/"
    while pending:
        unjudged: list[str] = []
        while pending:
            path = pending.pop()
            try:
                info = os.lstat(root + path)
                folder = known.get(path)
                if folder is None or folder[_CTIME] != info.st_ctime_ns:
                    folder = _list(root, path, info.st_ctime_ns if is_settled(info, started_ns) else -1)
            except PermissionError:
                found[f"{path}/"] = UNREADABLE
                continue
            except OSError:
                continue
            _, subfolders, specials = folders[path] = folder
            for special in specials:
                found[special] = SPECIAL
            for inner in subfolders:
                (pending if inner in known else unjudged).append(inner)
        unjudged = [path for path in unjudged if not bounds.folder_around(f"{path}/")]
        left_out = ignored(git, unjudged, even_if_tracked=True)
        pending = [path for path in unjudged if path not in left_out]
    left_out = ignored(git, [path.rstrip("/") for path in found], even_if_tracked=True)
    return {path: reason for path, reason in found.items() if path.rstrip("/") not in left_out}, folders


def _list(root: str, path: str, ctime: int) -> Folder:
    prefix = f"{path}/" if path else ""
    folders, specials = [], []
    with os.scandir(root + path) as entries:
        for entry in entries:
            if entry.name == ".git":
                if path:  # another repository's business
                    return ctime, (), ()
            elif entry.is_file(follow_symlinks=False):
                continue
            elif entry.is_dir(follow_symlinks=False):
                folders.append(prefix + entry.name)
            elif not entry.is_symlink():
                specials.append(prefix + entry.name)
    return ctime, tuple(folders), tuple(specials)
