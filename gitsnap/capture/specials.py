"""What `git status` passes over in silence: special files, unreadable folders, and protected files."""

import os
from collections.abc import Callable
from typing import NamedTuple

from gitsnap.capture.bounds import Bounds
from gitsnap.git.rules import ignored
from gitsnap.repo import state_files
from gitsnap.repo.cache import Cache
from gitsnap.repo.repo import Repo
from gitsnap.system.reading import SPECIAL, UNREADABLE, has_coarse_times, is_settled

# ctime, subfolders, special files, protected files. A folder is listed again only when its ctime has moved.
Folder = tuple[int, tuple[str, ...], tuple[str, ...], tuple[str, ...]]
_CTIME = 0


class Walk(NamedTuple):
    """`specials` maps a path to its reason. `ignored_folders` are those at the top, with their slash."""

    specials: dict[str, str]
    protected: tuple[str, ...] = ()
    ignored_folders: tuple[str, ...] = ()


def walk_folders(repo: Repo, bounds: Bounds, started_ns: int, *, remember: bool) -> Walk:
    """Walk the folders that git does not ignore."""
    git, settings, cache = repo.git, repo.settings, Cache(repo.state(state_files.FOLDERS_CACHE))
    patterns = ascii(settings.protect_patterns)
    known: dict[str, Folder] = cache.old.get(f"/{patterns}", {})
    ignored_at_top: list[str] = []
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
                    is_telling = not has_coarse_times(info) and is_settled(info, started_ns)
                    folder = _list(root, path, info.st_ctime_ns if is_telling else -1, settings.protected)
            except PermissionError:
                found[f"{path}/"] = UNREADABLE
                continue
            except OSError:
                continue
            _, subfolders, specials, _ = folders[path] = folder
            for special in specials:
                found[special] = SPECIAL
            for inner in subfolders:
                (pending if inner in known and not settings.protects_inside(inner) else unjudged).append(
                    inner
                )
        unjudged = [path for path in unjudged if not bounds.folder_around(f"{path}/")]
        left_out = ignored(git, unjudged, even_if_tracked=True)
        ignored_at_top += [f"{path}/" for path in left_out if "/" not in path]
        pending = [path for path in unjudged if path not in left_out or settings.protects_inside(path)]
    left_out = ignored(git, [path.rstrip("/") for path in found], even_if_tracked=True)
    if remember:
        cache.save({f"/{patterns}": folders})
    return Walk(
        {path: reason for path, reason in found.items() if path.rstrip("/") not in left_out},
        tuple(path for *_, protected in folders.values() for path in protected),
        tuple(sorted(ignored_at_top)),
    )


def _list(root: str, path: str, ctime: int, is_protected: Callable[[str], bool]) -> Folder:
    prefix = f"{path}/" if path else ""
    folders, specials, protected = [], [], []
    with os.scandir(root + path) as entries:
        for entry in entries:
            if entry.name == ".git":
                if path:  # another repository's business
                    return ctime, (), (), ()
            elif entry.is_file(follow_symlinks=False):
                if is_protected(prefix + entry.name):
                    protected.append(prefix + entry.name)
            elif entry.is_dir(follow_symlinks=False):
                folders.append(prefix + entry.name)
            elif not entry.is_symlink():
                specials.append(prefix + entry.name)
    return ctime, tuple(folders), tuple(specials), tuple(protected)
