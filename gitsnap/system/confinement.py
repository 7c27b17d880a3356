"""Keeping a process from opening files outside some folders, on whoever's behalf it may be working."""

import fcntl
import os
import sys
from collections.abc import Sequence
from typing import Any

_CODE_ENDINGS = (".py", ".pyc", ".so")
_F_GETPATH, _MOST_PATH_BYTES = 50, 1024
_places: tuple[str, ...] = ()


class OutOfBounds(BaseException):
    """A confined process was about to read elsewhere. No handler of ordinary failures may swallow this."""


def confine(work_tree: str, own: Sequence[str]) -> None:
    """From now on, open only what lies in the work tree, the current folder or the real paths `own`."""
    import tempfile  # loads shutil and random

    global _places
    temporary = os.path.realpath(tempfile.gettempdir())
    trusted = (*(f"{place}/" for place in (*own, os.devnull, os.curdir)), f"{temporary}/gitsnap-")
    libraries = tuple(f"{os.path.realpath(folder)}/" for folder in sys.path if folder.startswith("/"))
    _places = (f"{work_tree}/", *trusted)

    def audit(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "os.mkdir" and f"{work_tree}/.git/".startswith(f"{arguments[0]}/"):
            raise OutOfBounds  # the work tree has just gone, and must not come back
        if event != "open" or isinstance(arguments[0], int) or arguments[2] & os.O_EXCL:
            return
        path = os.fsdecode(arguments[0])
        # What is opened without following a link is judged afterwards, by `require_inside`.
        if f"{path}/".startswith(_places if arguments[2] & os.O_NOFOLLOW else trusted) and "/.." not in path:
            return
        real = os.path.realpath(path)
        is_code = real.endswith(_CODE_ENDINGS) and real.startswith(libraries)
        if not (f"{real}/".startswith(_places) or is_code or real == temporary):
            raise OutOfBounds

    sys.addaudithook(audit)


def require_inside(descriptor: int) -> None:
    """Refuse an open file that lies elsewhere, as when a folder was swapped for a link at the last moment."""
    if not _places:
        return
    if sys.platform == "linux":
        path = os.readlink(f"/proc/self/fd/{descriptor}")
    else:
        path = os.fsdecode(fcntl.fcntl(descriptor, _F_GETPATH, bytes(_MOST_PATH_BYTES)).partition(b"\0")[0])
    if not f"{path}/".startswith(_places):
        raise OutOfBounds
