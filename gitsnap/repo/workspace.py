"""A workspace: a plain folder of which only the repositories below it are recorded."""

import contextlib
import glob
import os
from collections.abc import Iterable
from itertools import islice

from gitsnap.system.environment import Environment
from gitsnap.system.spelling import path_below

_DEEPEST = 2
_MOST_FOLDERS = 1000
# Each costs every snapshot a scan, so in a larger collection one joins only when a call names it.
_MOST_REPOSITORIES = 50


def _is_repository(folder: str) -> bool:
    return os.path.lexists(f"{folder}/.git")


def repositories_near(root: str, environment: Environment) -> list[str]:
    """Return the repositories in the folder's first two levels. A home folder is never listed."""
    found: list[str] = []
    level = [] if environment.holds_home(root) else [""]
    for _ in range(_DEEPEST):
        below: list[str] = []
        for prefix in level[:_MOST_FOLDERS]:
            with contextlib.suppress(OSError), os.scandir(f"{root}/{prefix}") as entries:
                folders = (entry.name for entry in entries if entry.is_dir(follow_symlinks=False))
                below += sorted(prefix + name for name in folders if not name.startswith("."))
        repositories = {path for path in below[:_MOST_FOLDERS] if _is_repository(f"{root}/{path}")}
        found += sorted(repositories)
        level = [f"{path}/" for path in below if path not in repositories]
    return found if len(found) <= _MOST_REPOSITORIES else []


def repositories_holding(root: str, paths: Iterable[str]) -> set[str]:
    """Return the outermost repository below `root` for each of the absolute paths that lies in one."""
    found = set()
    for path in paths:
        parts = (path_below(root, os.path.realpath(path)) or "").split("/")
        folders = ("/".join(parts[:length]) for length in range(1, len(parts) + 1))
        found.add(next((folder for folder in folders if folder and _is_repository(f"{root}/{folder}")), ""))
    return found - {""}


def repositories_behind(root: str, patterns: Iterable[str], environment: Environment) -> set[str]:
    """Return the repositories that absolute shell patterns reach, or that lie near a matching folder."""
    if environment.holds_home(root):
        return set()
    inside = {below for pattern in patterns if (below := path_below(root, os.path.normpath(pattern)))}
    matches = (f"{root}/{path}" for pattern in inside for path in glob.iglob(pattern, root_dir=root))
    paths = list(islice(matches, _MOST_FOLDERS))
    folders = (path for path in paths if os.path.isdir(path) and not repositories_holding(root, [path]))
    plain = (path for path in folders if path_below(root, os.path.realpath(path)))
    near = [f"{folder}/{path}" for folder in plain for path in repositories_near(folder, environment)]
    found = repositories_holding(root, (*paths, *near))
    return found if len(found) <= _MOST_REPOSITORIES else set()
