"""Line counts between many pairs of trees, from git processes that run side by side."""

import contextlib
import os
import re
import subprocess
from collections.abc import Iterable, Iterator, Sequence

from gitsnap.errors import SnapError
from gitsnap.git.process import Git, failure, finish, lines_of, nul_split
from gitsnap.system.temporary import input_file

Pair = tuple[str, str]
# (pair, path, insertions, deletions)
Counted = tuple[Pair, str, int, int]

_COMMAND = ("diff-tree", "--stdin", "-r", "-z", "--numstat", "--no-ext-diff", "--no-textconv", "-M", "-l200")
# Git echoes each pair on a line of its own, even with -z.
_FIELD = re.compile(r"(?:(\w+) (\w+)\n)*(\d+|-)\t(\d+|-)\t(.*)", re.DOTALL)
_PAIRS_WORTH_A_PROCESS = 100
_MOST_PROCESSES = 4


def for_counting_lines(git: Git) -> Git:
    """Return a git that counts lines in flat memory, by taking a huge file for binary."""
    return git.without_index().with_config("core.bigFileThreshold=16m", "core.packedGitLimit=32m")


@contextlib.contextmanager
def counting_lines(
    git: Git, pairs: Iterable[Pair], filters: Sequence[str] = ()
) -> Iterator[Iterator[Counted]]:
    """Start git, and yield its counts for reading later. A pair with a missing tree is left out."""
    wanted = list(dict.fromkeys(f"{old} {new}" for old, new in pairs if old != new))
    shares = min(-(-len(wanted) // _PAIRS_WORTH_A_PROCESS), os.cpu_count() or 1, _MOST_PROCESSES)
    with contextlib.ExitStack() as stack:
        processes = []
        for share in range(shares):
            # Dealt in turn, since the newest objects are loose, and cost several times as much.
            with input_file(lines_of(wanted[share::shares])) as source:
                counter = for_counting_lines(git).with_env(GIT_FLUSH="0")
                processes.append(stack.enter_context(counter.start(*_COMMAND, *filters, stdin=source)))
            stack.callback(processes[-1].kill)  # its counts may never be asked for
        yield (counted for process in processes for counted in _counts(process))


def changed_lines(git: Git, pairs: Iterable[Pair], filters: Sequence[str] = ()) -> list[Counted]:
    with counting_lines(git, pairs, filters) as counts:
        return list(counts)


def _counts(process: subprocess.Popen[bytes]) -> Iterator[Counted]:
    result = finish(process)
    if result.code and re.search("pathspec|is outside repository", result.err):
        cause = result.err.strip().removeprefix("fatal: ")
        raise SnapError("bad-path", cause, "name a path inside the work tree, as for git log")
    if result.code:
        raise failure(_COMMAND[0], result.err)
    fields, pair = iter(nul_split(result.out)), ("", "")
    for field in fields:
        match = _FIELD.fullmatch(field)
        assert match is not None
        old, new, added, removed, path = match.groups()
        pair = (old, new) if old else pair
        if not path:  # a rename: its two names follow
            next(fields)
            path = next(fields)
        yield (pair, path, 0, 0) if added == "-" else (pair, path, int(added), int(removed))
