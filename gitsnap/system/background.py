"""Starting the only process of its kind."""

import fcntl
import os
import subprocess
from collections.abc import Mapping, Sequence


def lock_if_free(path: str) -> int | None:
    """Return a locked descriptor of the file, or None if another process holds it."""
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(descriptor)
        return None
    return descriptor


def start_behind(command: Sequence[str], variables: Mapping[str, str], lock: int) -> None:
    """Start a program with `lock` as its standard input, and nothing else of ours for anyone to wait on."""
    # The shell ends at once, so the program is nobody's child. On macOS a fork without an exec is unsafe.
    subprocess.run(
        ["/bin/sh", "-c", 'exec 3<&0; "$@" <&3 3<&- &', "sh", *command],
        cwd="/",
        env=variables,
        stdin=lock,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
        check=True,
    )
