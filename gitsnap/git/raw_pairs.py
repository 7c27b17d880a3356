"""The differences between many pairs of trees, from one git process."""

from collections.abc import Iterable

from gitsnap.git.process import Git, lines_of
from gitsnap.git.trees import Difference, parse_raw

_COMMAND = ("diff-tree", "--stdin", "-r", "-z", "--raw", "--no-renames", "--ignore-submodules=none")


def differences_of(git: Git, pairs: Iterable[tuple[str, str]]) -> dict[tuple[str, str], list[Difference]]:
    """Return what differs in each pair. One is left out if its trees are alike, or one of them is missing."""
    wanted = dict.fromkeys(f"{old} {new}" for old, new in pairs if old != new)
    fields = iter(git.without_index().fields(*_COMMAND, feed=lines_of(wanted)) if wanted else ())
    found: dict[tuple[str, str], list[Difference]] = {}
    rows: list[Difference] = []
    for field in fields:
        *echoed, meta = field.split("\n")  # git echoes each pair on a line of its own, even with -z
        if echoed:
            old, _, new = echoed[-1].partition(" ")
            rows = found.setdefault((old, new), [])
        if meta:
            rows.append(parse_raw(meta, next(fields)))
    return found
