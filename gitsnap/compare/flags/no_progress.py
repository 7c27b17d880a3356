"""`no-progress`: three iterations in a row changed nothing, or came back to an earlier tree."""

from collections.abc import Iterator
from itertools import groupby

from gitsnap.compare.flags.raised import Raised
from gitsnap.compare.trail import Trail
from gitsnap.model.verdict import Flag

_IN_A_ROW = 3


def no_progress_flags(trail: Trail) -> Iterator[Raised]:
    seen, is_idle = set(), {}
    for at in trail.iterations:
        positions = trail.rounds[at]
        seen.add(trail.moments[positions.start - 1].tree)
        is_idle[at] = trail.moments[positions[-1]].tree in seen
    for idle, group in groupby(is_idle, key=is_idle.__getitem__):
        if len(streak := list(group)) >= _IN_A_ROW and idle:
            message = f"to {streak[-1]} changed nothing, or came back to an earlier tree"
            message = f"made no progress: {streak[0]} {message}"
            yield Raised(Flag(code="no-progress", message=message, at=streak[0]), trail.rounds[streak[0]][-1])
