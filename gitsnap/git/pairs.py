"""Patches between many pairs of trees, from one git process."""

import re
from collections.abc import Iterable, Sequence

from gitsnap.git.churn import Pair, for_counting_lines
from gitsnap.git.process import Git, lines_of

_COMMAND = ("diff-tree", "--stdin", "-r", "-p", "--no-ext-diff", "--no-textconv", "-M", "-l200")
# No line of a patch looks like the pair that git echoes before it.
_ECHO = re.compile(rb"^([0-9a-f]{40,64}) ([0-9a-f]{40,64})\n", re.MULTILINE)


def pair_patches(git: Git, pairs: Iterable[Pair], filters: Sequence[str] = ()) -> dict[Pair, str]:
    """Return each pair's patch. `filters` are further arguments, such as `-S` or `--` and paths."""
    wanted = dict.fromkeys(f"{old} {new}" for old, new in pairs if old != new)
    git = for_counting_lines(git).with_config("core.quotePath=false")
    parts = _ECHO.split(git.run(*_COMMAND, *filters, feed=lines_of(wanted)))
    found = zip(parts[1::3], parts[2::3], parts[3::3], strict=True)
    return {(old.decode(), new.decode()): text.decode(errors="replace") for old, new, text in found}
