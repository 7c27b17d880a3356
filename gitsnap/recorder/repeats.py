"""Telling an event that a second set of hooks sends again from one that really happens twice."""

import contextlib
import os
import time
import zlib
from collections.abc import Iterator
from typing import NamedTuple

from gitsnap.errors import SnapError
from gitsnap.recorder.events import BEFORE_TOOL, PROMPT, START, Event
from gitsnap.repo.repo import Repo
from gitsnap.repo.state_files import RECENT_EVENTS, RECENT_EVENTS_LOCK
from gitsnap.system.locks import Lock

# An agent runs the hooks of one event together or in a row, and waits for all of them before it goes on.
_WITHIN_MS = 5000
_SLOW_MS = 1000
_CALL = "call-"


class _Sighting(NamedTuple):
    """An event in short. `subject` is its kind or its tool call, and `content` a checksum of all of it."""

    conversation: str
    subject: str
    content: str

    def overlaps(self, earlier: "_Sighting") -> bool:
        """Return whether a copy of the earlier event can still come after this one."""
        if self.conversation != earlier.conversation:
            return True
        if self.subject.startswith(_CALL) and earlier.subject.startswith(_CALL):
            return self.subject != earlier.subject  # tools run in parallel
        return {self.subject, earlier.subject} == {START, PROMPT}  # not every agent waits for its start hooks


def _checksum(value: object) -> str:
    return f"{zlib.crc32(ascii(value).encode()):x}"


def _change_time(path: str) -> int | None:
    try:
        return os.stat(path).st_ctime_ns
    except OSError:
        return None


def _now_ms() -> int:
    return time.time_ns() // 1_000_000


def _note(repo: Repo, agent: str, arrival: _Sighting, *, stays: bool = True) -> bool:
    """Note the arrival, or forget it, and return whether it was known. If that fails, it was not."""
    state = repo.state(RECENT_EVENTS, agent)
    with contextlib.suppress(SnapError, OSError), Lock(repo.state(RECENT_EVENTS_LOCK).path):
        now, recent = _now_ms(), {}
        for fields in map(str.split, state.text().splitlines()):
            if len(fields) == 4 and fields[0].isdecimal() and abs(now - int(fields[0])) < _WITHIN_MS:
                recent[_Sighting(*fields[1:])] = int(fields[0])
        kept = {earlier: when for earlier, when in recent.items() if arrival.overlaps(earlier)}
        if stays:
            kept[arrival] = now
        state.write("".join(f"{when} {' '.join(each)}\n" for each, when in kept.items()))
        return arrival in recent
    return False


@contextlib.contextmanager
def first_arrival(repo: Repo, event: Event) -> Iterator[bool]:
    """Yield whether the event is new: not the same as one just now, with nothing else in between."""
    subject = _CALL + _checksum(event.call.id) if event.call.id else event.kind
    # Where calls have no ids and no end events, only the file shows that an edit is a second one.
    files = [_change_time(path) for path in event.call.paths if event.kind == BEFORE_TOOL]
    content = _checksum((event._replace(name="", launch_folder="", transcript=""), files))
    arrival, began = _Sighting(_checksum(event.conversation), subject, content), _now_ms()
    try:
        yield not _note(repo, event.agent, arrival)
    except BaseException:
        _note(repo, event.agent, arrival, stays=False)  # a copy may have better luck
        raise
    if _now_ms() - began > _SLOW_MS:  # a copy that waits its turn starts only now
        _note(repo, event.agent, arrival)
