"""A socket in a folder, for one user. Every hook imports this, so it uses no module that is slow to load."""

import _signal  # type: ignore[import-not-found]
import _socket
import os
import sys

SOCKET_NAME = "socket"
_LONGEST_ADDRESS = 100  # macOS has room for 104 bytes, and Linux for 108
_SOL_LOCAL, _LOCAL_PEERCRED, _LOCAL_PEERPID = 0, 1, 2
_XUCRED_BYTES = 76


def connect(folder: str) -> tuple[_socket.socket, int] | None:
    """Return a connection to this user's own listener in the folder, and that one's pid; or None."""
    try:
        link = _socket.socket(_socket.AF_UNIX, _socket.SOCK_STREAM)
    except OSError:  # a sandbox forbids it
        return None
    try:
        link.settimeout(0.1)
        _connect(link, folder)
        pid, uid = peer(link)
        if uid == os.geteuid():
            return link, pid
    except OSError:
        pass
    link.close()
    return None


def _connect(link: _socket.socket, folder: str) -> None:
    address = os.fsencode(f"{folder}/{SOCKET_NAME}")
    if len(address) <= _LONGEST_ADDRESS:
        return link.connect(address)
    os.lstat(address)  # where there is none, the current folder need not change
    here = os.open(os.curdir, os.O_RDONLY)
    try:
        os.chdir(folder)
        return link.connect(SOCKET_NAME)
    finally:
        os.fchdir(here)
        os.close(here)


def wake(pid: int) -> None:
    """Have a listener go on if it was stopped, and its git processes too, which Ctrl-Z stops with it."""
    try:
        if pid and (group := os.getpgid(pid)):
            os.killpg(group, _signal.SIGCONT)
    except OSError:  # it has ended, or a sandbox forbids it
        return


def peer(link: _socket.socket) -> tuple[int, int]:
    """Return the pid and uid at the other end. The pid is 0 if that process cannot be seen from here."""
    if sys.platform == "linux":
        credentials = memoryview(link.getsockopt(_socket.SOL_SOCKET, _socket.SO_PEERCRED, 12)).cast("I")
        return credentials[0], credentials[1]
    credentials = memoryview(link.getsockopt(_SOL_LOCAL, _LOCAL_PEERCRED, _XUCRED_BYTES)).cast("I")
    return link.getsockopt(_SOL_LOCAL, _LOCAL_PEERPID), credentials[1]
