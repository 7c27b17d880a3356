"""Questions about commits: logs, the reflog and ancestry."""

import os
import re
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from gitsnap.git.process import Git, lines_of


class LoggedCommit(NamedTuple):
    oid: str
    time: int
    author_time: int
    email: str
    subject: str


class ReflogEntry(NamedTuple):
    time: int
    action: str
    commit: LoggedCommit


class ReflogLine(NamedTuple):
    time: int
    action: str
    old: str
    new: str


_FORMAT = "%H%x00%ct%x00%at%x00%ce%x00%s"
_LOG = ("log", "--no-notes", "--no-decorate", "--no-follow", "--no-use-mailmap")


def _rows(output: bytes) -> list[list[str]]:
    return [line.split("\0") for line in output.decode(errors="replace").split("\n") if line]


def _commit(row: list[str]) -> LoggedCommit:
    return LoggedCommit(row[0], int(row[1] or 0), int(row[2] or 0), row[3], row[4])


def log(
    git: Git, *revisions: str, most: int = -1, path: str | None = None, first_parents_since: int | None = None
) -> list[LoggedCommit]:
    """Return commits, newest first. `path` is literal, and `first_parents_since` is in seconds since 1970."""
    options = [f"--format={_FORMAT}", f"--max-count={most}"]
    options += [] if first_parents_since is None else ["--first-parent", f"--max-age={first_parents_since}"]
    literal = git.with_env(GIT_LITERAL_PATHSPECS="1")
    return list(map(_commit, _rows(literal.run(*_LOG, *options, *revisions, "--", *filter(None, [path])))))


def head_reflog(git: Git, most: int) -> list[ReflogEntry]:
    """Return HEAD's reflog, newest first. It is empty when HEAD is unborn or has none."""
    arguments = ("--walk-reflogs", f"-n{most}", "--date=unix", f"--format=%gd%x00%gs%x00{_FORMAT}")
    rows = _rows(git.attempt(*_LOG, *arguments, "HEAD", "--").out)
    return [ReflogEntry(int(row[0].rpartition("{")[2][:-1]), row[1], _commit(row[2:])) for row in rows]


def reflog_after(git_dir: str, size: int | None) -> tuple[int, list[ReflogLine]]:
    """Return the size of HEAD's reflog file, and what it gained since it had `size`, oldest first.

    That starts no git, and is exact where the entries' times have only seconds. Reftable has no such file.
    """
    try:
        if (present := os.stat(f"{git_dir}/logs/HEAD").st_size) <= (present if size is None else size):
            return present, []
        with open(f"{git_dir}/logs/HEAD", "rb") as file:
            text = file.read(present - file.seek(size or 0)).decode(errors="replace")
    except OSError:
        return 0, []
    rows = re.findall(r"^(\w{40,}) (\w{40,}) [^>\n]*> (\d+) \S+\t?(.*)\n", text, re.MULTILINE)
    return present, [ReflogLine(int(time), action, old, new) for old, new, time, action in rows]


def existing(git: Git, oids: Iterable[str]) -> set[str]:
    """Return the commits among `oids` that are here. A partial clone does not fetch them for this."""
    wanted = set(oids)
    if not wanted:
        return wanted
    command = ("rev-list", "--no-walk", "--missing=allow-any", "--ignore-missing", "--stdin")
    return wanted.intersection(git.text(*command, feed=lines_of(wanted)).split())


def off_every_branch(git: Git, oids: Collection[str]) -> set[str]:
    """Return the commits that HEAD, the branches and the remote branches have all left behind."""
    if not oids:
        return set()
    command = ("rev-list", "--ignore-missing", "--stdin", "--not", "HEAD", "--branches", "--remotes", "--")
    return set(git.text(*command, feed=lines_of(oids)).split())


def unreached(git: Git, oids: Collection[str], tips: Iterable[str]) -> set[str]:
    """Return those of the commits that no tip contains, or that are gone."""
    if not (present := existing(git, oids)):
        return set(oids)
    feed = lines_of([*present, *(f"^{tip}" for tip in tips)])
    return set(oids) - present.difference(
        git.text("rev-list", "--ignore-missing", "--stdin", feed=feed).split()
    )


def is_ancestor(git: Git, older: str, newer: str) -> bool:
    return git.attempt("merge-base", "--is-ancestor", older, newer).code == 0


def resolve_commit(git: Git, revision: str) -> str | None:
    result = git.attempt("rev-parse", "--quiet", "--verify", "--end-of-options", f"{revision}^{{commit}}")
    return result.out.decode().strip() if result.code == 0 and not revision.startswith("^") else None


def current_branch(git: Git) -> str | None:
    return git.text("symbolic-ref", "--quiet", "HEAD", ok=(0, 1)).removeprefix("refs/heads/") or None


def listed_commits(git: Git, oids: Sequence[str]) -> list[LoggedCommit]:
    """Return exactly these commits, in this order."""
    command = (*_LOG, f"--format={_FORMAT}", "--no-walk=unsorted", "--stdin")
    return list(map(_commit, _rows(git.run(*command, feed=lines_of(oids))))) if oids else []


def same_change(git: Git, first: str, second: str) -> bool:
    """Return whether two commits have the same patch, wherever it applies."""
    command = ("diff-tree", "--stdin", "--root", "-p", "-U0", "--no-ext-diff", "--no-textconv")
    ids = git.text("patch-id", "--stable", feed=git.run(*command, feed=lines_of([first, second]))).split()[
        ::2
    ]
    return len(ids) == 2 and ids[0] == ids[1]


def is_uncommitted(git: Git, path: str) -> bool:
    literal = git.with_env(GIT_LITERAL_PATHSPECS="1")
    # To look inside a submodule, git would run that repository's own programs.
    options = ("--porcelain", "-z", "--untracked-files=normal", "--ignore-submodules=dirty")
    return bool(literal.run("status", *options, "--", path))


def disk_usage(git: Git, prefix: str) -> int:
    """Return the bytes that only the refs under `prefix` keep, or 0 if damage stops the walk."""
    others = ("--not", "--branches", "--tags", "--remotes", "HEAD")
    options = ("--objects", "--objects-edge-aggressive", "--missing=allow-any", "--ignore-missing")
    words = git.attempt("rev-list", "--disk-usage", *options, f"--glob={prefix}*", *others, "--").out.split()
    return int(words[-1]) if words and words[-1].isdigit() else 0
