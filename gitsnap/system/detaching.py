"""Work that must finish even if the process that asked for it is killed."""

import os
from collections.abc import Callable


def start_detached(work: Callable[[], object]) -> None:
    """Start `work` in a process that has our locks, and goes on if we, our group or our tree are killed."""
    if child := os.fork():
        os.waitpid(child, 0)
        return
    try:
        os.setsid()
        if os.fork() == 0:
            nowhere = os.open(os.devnull, os.O_RDWR)
            for stream in (0, 1, 2):  # or our caller would wait for them to close
                os.dup2(nowhere, stream)
            work()
    finally:
        os._exit(0)


def run_detached(work: Callable[[], str]) -> str:
    """Return the result of `work`, which goes on if this process is killed."""
    answer, answering = os.pipe()
    start_detached(lambda: os.write(answering, os.fsencode(work())))
    os.close(answering)
    with open(answer, "rb") as pipe:
        return os.fsdecode(pipe.read())
