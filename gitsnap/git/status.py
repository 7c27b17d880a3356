"""One scan of the work tree by `git status`, and what the index hides from it."""

import os
import re
import subprocess
from collections.abc import Iterable
from typing import NamedTuple

from gitsnap.git.objects import Entry
from gitsnap.git.process import Git, failure, finish, nul_split
from gitsnap.git.trees import entry_or_none


class Tracked(NamedTuple):
    """A path that differs between HEAD, the index and the work tree."""

    staged: bool
    unstaged: bool
    deleted: bool
    intent_to_add: bool
    head: Entry | None
    in_index: Entry | None


class WorkTreeStatus(NamedTuple):
    head: str | None
    branch: str | None
    tracked: dict[str, Tracked]
    conflicts: dict[str, tuple[Entry | None, ...]]
    untracked: list[str]

    def without(self, paths: set[str]) -> "WorkTreeStatus":
        return self._replace(
            tracked={path: change for path, change in self.tracked.items() if path not in paths},
            conflicts={path: stages for path, stages in self.conflicts.items() if path not in paths},
        )


class IndexFacts(NamedTuple):
    """What status does not tell. `hidden` maps a folder to the NUL-separated `ls-files` lines it skips."""

    submodules: list[str]
    hidden: dict[str, bytes]


def finish_status(process: subprocess.Popen[bytes]) -> WorkTreeStatus:
    result = finish(process)
    if result.code:
        raise failure("status", result.err)
    head = branch = None
    status = WorkTreeStatus(None, None, {}, {}, [])
    for line in nul_split(result.out):
        if line[0] == "?":
            status.untracked.append(line[2:])
        elif line[0] == "1":
            _, flags, _, head_mode, index_mode, tree_mode, head_oid, index_oid, path = line.split(" ", 8)
            added_empty = flags[1] == "A" or (flags[1] == "D" and not index_oid.strip("0"))
            status.tracked[path] = Tracked(
                staged=flags[0] != ".",
                unstaged=flags[1] != ".",
                deleted=flags[1] != "." and tree_mode == "000000",
                intent_to_add=added_empty,
                head=entry_or_none(head_mode, head_oid),
                in_index=None if added_empty else entry_or_none(index_mode, index_oid),
            )
        elif line[0] == "u":
            parts = line.split(" ", 10)
            status.conflicts[parts[10]] = tuple(map(entry_or_none, parts[3:6], parts[7:10]))
        elif line.startswith("# branch.oid ") and not line.endswith("(initial)"):
            head = line.split(" ")[2]
        elif line.startswith("# branch.head ") and not line.endswith("(detached)"):
            branch = line.split(" ")[2]
    return status._replace(head=head, branch=branch)


def finish_index_facts(process: subprocess.Popen[bytes]) -> IndexFacts:
    result = finish(process)
    if result.code:
        raise failure("ls-files", result.err)
    listing = b"\0" + result.out
    submodules = [os.fsdecode(path) for path in re.findall(rb"\0. 160000 \w+ \d\t([^\0]+)", listing)]
    folders: dict[bytes, list[bytes]] = {}
    # A lower-case tag is assume-unchanged; S is skip-worktree.
    for line, path in re.findall(rb"\0([hsS] 1[02]\d+ \w+ 0\t([^\0]+))", listing):
        folders.setdefault(path.rpartition(b"/")[0], []).append(line)
    return IndexFacts(submodules, {os.fsdecode(folder): b"\0".join(rows) for folder, rows in folders.items()})


def index_rows(git: Git) -> dict[str, str]:
    """Return the `ls-files` line of each file that git compares with the work tree, without its tag."""
    rows = (
        row[2:] for row in git.fields("ls-files", "-z", "-v", "--stage") if re.match(r"H 100\d+ \w+ 0", row)
    )
    return {row.partition("\t")[2]: row for row in rows}


def also_hidden(facts: IndexFacts, rows: Iterable[str]) -> IndexFacts:
    """Return the facts as if these of the `index_rows` were marked assume-unchanged."""
    folders = {folder: [lines] for folder, lines in facts.hidden.items()}
    for row in rows:
        folders.setdefault(row.partition("\t")[2].rpartition("/")[0], []).append(os.fsencode(f"h {row}"))
    return facts._replace(hidden={folder: b"\0".join(lines) for folder, lines in folders.items()})


def hidden_entries(facts: IndexFacts, root: str) -> dict[str, Entry]:
    """Return the hidden paths that may differ. An absent skip-worktree file is sparse, not deleted."""
    entries = {}
    for folder, rows in facts.hidden.items():
        present = os.path.isdir(f"{root}/{folder}")
        if not present and not rows.startswith(b"h") and b"\0h " not in rows:
            continue
        for line in nul_split(rows + b"\0"):
            meta, _, path = line.partition("\t")
            tag, mode, oid, _ = meta.split(" ")
            if tag == "h" or os.path.lexists(f"{root}/{path}"):
                entries[path] = Entry(int(mode, 8), oid)
    return entries


def absent_sparse_paths(facts: IndexFacts, root: str) -> set[str]:
    """Return the files, and the outermost folders, that a sparse checkout leaves off the disk."""
    absent: set[str] = set()
    for folder, rows in facts.hidden.items():
        paths = [line.partition("\t")[2] for line in nul_split(rows + b"\0") if line[0] != "h"]
        if paths and not os.path.lexists(f"{root}/{folder}"):
            while not os.path.lexists(f"{root}/{os.path.dirname(folder)}") and "/" in folder:
                folder = os.path.dirname(folder)
            paths = [folder]
        absent.update(path for path in paths if not os.path.lexists(f"{root}/{path}"))
    return absent


def nested_head(git: Git, folder: str) -> str | None:
    """Return the commit checked out in a submodule or nested repository."""
    nested = git.elsewhere(folder).with_env(GIT_DIR=f"{folder}/.git")
    result = nested.attempt("rev-parse", "--quiet", "--verify", "HEAD")
    return result.out.decode().strip() if result.code == 0 else None
