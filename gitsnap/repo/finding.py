"""Finding the work tree that a folder belongs to, with or without a repository."""

import os

from gitsnap.errors import SnapError
from gitsnap.git.discover import Location, find_repository
from gitsnap.repo.state_files import FOLDER_STORE, WORKSPACE
from gitsnap.system.environment import Environment


def existing_folder(path: str, environment: Environment) -> str:
    """Return the real, absolute path of a folder. Raise if there is none."""
    absolute = os.path.join(environment.current_folder, path)
    if not os.path.isabs(absolute) or not os.path.isdir(folder := os.path.realpath(absolute)):
        raise SnapError("no-such-folder", f"{path} is not a folder", "name a folder that exists")
    return folder


def find_location(folder: str, environment: Environment) -> Location:
    """Return the folder's repository; else the store of the nearest recorded folder, or of a new one."""
    if location := find_repository(folder, environment):
        return location
    root = folder
    while not os.path.isdir(store := folder_store(root, environment)) or (
        root != folder and os.path.exists(f"{store}/gitsnap/{WORKSPACE.pattern}")
    ):
        # A store for a home or a workspace records no plain files, so it must not claim those below.
        if root == os.path.dirname(root) or environment.holds_home(os.path.dirname(root)):
            root = folder
            break
        root = os.path.dirname(root)
    store = folder_store(root, environment)
    return Location(root, store, store, "sha1", in_repository=False)


def recorded_location(path: str, environment: Environment) -> Location | None:
    """Return where a folder is recorded unasked: nowhere outside a repository, unless `pre` was run there."""
    try:
        location = find_location(existing_folder(path, environment), environment)
    except SnapError as error:
        if error.code not in ("no-work-tree", "no-such-folder"):
            raise
        return None
    return location if location.in_repository or os.path.isdir(location.git_dir) else None


def folder_store(root: str, environment: Environment) -> str:
    """Return where a folder that is in no repository keeps its sessions."""
    from hashlib import sha256  # loads OpenSSL, which a scan in a repository need not wait for

    return f"{environment.data_folder}/{FOLDER_STORE.name(sha256(os.fsencode(root)).hexdigest()[:24])}"
