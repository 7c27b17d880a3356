"""Telling from the end of a transcript that the user cut a turn short, of which no hook is told."""

import os

from gitsnap.conversations.adapters import transcript_adapter
from gitsnap.conversations.transcript import RESULT, parsed
from gitsnap.system.ranges import read_range

_TAIL_BYTES = 64 << 10


def was_interrupted(agent: str | None, path: str, *, since: int) -> bool:
    """Return whether the transcript was written after `since`, in milliseconds, and ends in an interrupt."""
    adapter = transcript_adapter(agent)
    try:
        info = os.stat(path)
        tail = read_range(path, max(0, info.st_size - _TAIL_BYTES), _TAIL_BYTES)[1]
    except (OSError, ValueError):
        return False
    if adapter is None or info.st_mtime_ns // 1_000_000 < since:
        return False
    for entry in filter(None, map(parsed, reversed(tail.splitlines()))):
        if adapter.interrupts(entry):
            return True
        # The result of the call that was cut off may come later.
        if adapter.opens_turn(entry) or any(
            said.text and said.role != RESULT for said in adapter.said(entry)
        ):
            break
    return False
