"""Line counts between many pairs of trees, from one git process."""

import re
from collections.abc import Iterable, Iterator, Sequence

from gitsnap.git.process import Git, lines_of
from gitsnap.git.trees import for_counting_lines

Pair = tuple[str, str]

_COMMAND = ("diff-tree", "--stdin", "-r", "-z", "--numstat", "--no-ext-diff", "--no-textconv", "-M", "-l200")
# Git echoes each pair on a line of its own, even with -z.
_FIELD = re.compile(r"(?:(\w+) (\w+)\n)*(\d+|-)\t(\d+|-)\t(.*)", re.DOTALL)


def changed_lines(
    git: Git, pairs: Iterable[Pair], filters: Sequence[str] = ()
) -> Iterator[tuple[Pair, str, int, int]]:
    """Yield (pair, path, insertions, deletions). A pair is left out if one of its trees is missing."""
    wanted = dict.fromkeys(f"{old} {new}" for old, new in pairs if old != new)
    git = for_counting_lines(git)
    fields = git.fields(*_COMMAND, *filters, feed=lines_of(wanted))
    pair = ("", "")
    for field in fields:
        match = _FIELD.fullmatch(field)
        assert match is not None
        old, new, added, removed, path = match.groups()
        pair = (old, new) if old else pair
        if not path:  # a rename: its two names follow
            next(fields)
            path = next(fields)
        yield (pair, path, 0, 0) if added == "-" else (pair, path, int(added), int(removed))
