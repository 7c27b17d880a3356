"""Line counts between many pairs of trees, from one git process."""

from __future__ import annotations

import heapq
import re
from collections.abc import Iterable

from gitsnap.git.process import Git, lines_of
from gitsnap.git.trees import for_counting_lines
from gitsnap.model.review import Churn, FileChurn

Pair = tuple[str, str]

_NAMED_FILES = 5
_COMMAND = ("diff-tree", "--stdin", "-r", "-z", "--numstat", "--no-ext-diff", "--no-textconv", "-M", "-l200")
# Git echoes each pair on a line of its own, even with -z.
_FIELD = re.compile(r"(?:(\w+) (\w+)\n)*(\d+|-)\t(\d+|-)\t(.*)", re.DOTALL)


def churn_between(git: Git, pairs: Iterable[Pair]) -> dict[Pair, Churn]:
    """A pair is left out if its trees are the same, or one of them is missing."""
    wanted = dict.fromkeys(f"{old} {new}" for old, new in pairs if old != new)
    git = for_counting_lines(git)
    fields = git.fields(*_COMMAND, feed=lines_of(wanted))
    found: dict[Pair, Churn] = {}
    pair = ("", "")
    files: list[FileChurn] = []
    for field in fields:
        match = _FIELD.fullmatch(field)
        assert match is not None
        old, new, added, removed, path = match.groups()
        if old:
            if files:
                found[pair] = _summed(files)
            pair, files = (old, new), []
        if not path:  # a rename: its two names follow
            next(fields)
            path = next(fields)
        files.append(FileChurn(path, 0, 0) if added == "-" else FileChurn(path, int(added), int(removed)))
    if files:
        found[pair] = _summed(files)
    return found


def _summed(files: list[FileChurn]) -> Churn:
    return Churn(
        files=len(files),
        insertions=sum(file.insertions for file in files),
        deletions=sum(file.deletions for file in files),
        largest=tuple(heapq.nlargest(_NAMED_FILES, files, key=lambda file: file.insertions + file.deletions)),
    )
