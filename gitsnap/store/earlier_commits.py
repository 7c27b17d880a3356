"""The older part of a checkpoint's long list of commits, as a blob that the next checkpoints share.

Each snapshot lists all commits so far, so a long session's records would otherwise add up to a square.
"""

from functools import lru_cache
from typing import Any

from gitsnap.git.reader import damaged
from gitsnap.store.codec import Fields, decode, encode, unpack
from gitsnap.store.records import History

EARLIER_COMMITS = "commits"
_MOST_IN_A_RECORD = 64
_MOVED_AT_ONCE = 16


def split_history(history: History) -> tuple[History, bytes]:
    """Return what goes into the record, and the content of `<id>.commits` if it needs one."""
    commits = history.commits
    if len(commits) <= _MOST_IN_A_RECORD:
        return history, b""
    newest = (len(commits) - 1) % _MOVED_AT_ONCE + 1
    return history._replace(commits=commits[:newest]), encode(History(commits[newest:]))


def joined_history(fields: Fields, earlier: bytes) -> History:
    return decode(History, fields | {"commits": raw_commits(fields, earlier)})


def raw_commits(fields: Fields, earlier: bytes = b"") -> tuple[Any, ...]:
    """Return a record's commits and then the `earlier` ones, not yet decoded or checked."""
    commits = fields.get("commits", ())
    if not isinstance(commits, tuple):
        raise damaged("a list of commits is malformed")
    return commits + _unpacked(earlier) if earlier else commits


@lru_cache(maxsize=2)
def _unpacked(earlier: bytes) -> tuple[Any, ...]:
    return raw_commits(unpack(earlier))
