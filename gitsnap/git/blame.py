"""Where a line came from."""

import codecs
import os
from typing import NamedTuple

from gitsnap.git.process import Git


class LineOrigin(NamedTuple):
    """The commit that last changed a line, and the line's path and number in it."""

    commit: str
    path: str
    line: int


def blame(git: Git, path: str, line: int) -> LineOrigin | None:
    """Return a line's origin, or None if the line is not committed."""
    if git.attempt("cat-file", "-e", f"HEAD:{path}").code and not git.run(
        "ls-files", "--", f":(literal){path}"
    ):
        return None
    # The user's list of commits to pass over would lead past the author, and may not exist.
    command = ("blame", "--porcelain", "--no-ignore-revs-file", "--no-textconv", f"-L{line},{line}")
    first, *headers = git.with_config("core.quotePath=true").run(*command, "--", path).split(b"\n")
    commit, number, *_ = first.decode().split()
    name = next(header[9:] for header in headers if header.startswith(b"filename "))
    if name.startswith(b'"'):
        name = codecs.decode(name[1:-1], "unicode_escape").encode("latin-1")
    return LineOrigin(commit, os.fsdecode(name), int(number)) if commit.strip("0") else None
