"""Work that must finish even if the process that asked for it is killed."""

import os
from collections.abc import Callable


def run_detached(work: Callable[[], str]) -> str:
    """Return the result of `work`, which goes on if this process, its group or its tree is killed."""
    answer, answering = os.pipe()
    if child := os.fork():
        os.close(answering)
        os.waitpid(child, 0)
        with open(answer, "rb") as pipe:
            return os.fsdecode(pipe.read())
    try:
        os.setsid()
        if os.fork() == 0:
            nowhere = os.open(os.devnull, os.O_RDWR)
            for stream in (0, 1, 2):  # or our caller would wait for them to close
                os.dup2(nowhere, stream)
            os.write(answering, os.fsencode(work()))
    finally:
        os._exit(0)
