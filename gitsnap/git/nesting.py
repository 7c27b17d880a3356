"""Sending a question about paths to the submodule or nested repository that each lies in."""

import os
from collections.abc import Collection, Generator, Iterable, Mapping
from functools import lru_cache
from typing import NamedTuple

from gitsnap.git.process import Git, nul_joined, nul_split
from gitsnap.system.temporary import temporary_folder


class PathsInRepository(NamedTuple):
    """`prefix` is the repository's folder with its slash, or "" for the outer one. `paths` lack it."""

    git: Git
    prefix: str
    paths: list[str]


def encoded_roots(roots: dict[str, str]) -> bytes:
    return nul_joined(word for pair in sorted(roots.items()) for word in pair)


def inner_roots(git: Git) -> Mapping[str, str]:
    """Return the git folder of each inner repository that a capture has met, by its path from the top."""
    if git.nesting is None:
        return {}
    try:
        with open(git.nesting.roots_file, "rb") as file:
            return _decoded_roots(file.read())
    except OSError:
        return {}


@lru_cache(maxsize=1)
def _decoded_roots(encoded: bytes) -> Mapping[str, str]:
    words = nul_split(encoded)
    return dict(zip(words[::2], words[1::2], strict=False))


def root_of(path: str, roots: Collection[str]) -> str:
    """Return the innermost of `roots` above the path, or ""."""
    folder = path.rstrip("/") if roots else ""
    while (folder := folder.rpartition("/")[0]) and folder not in roots:
        pass
    return folder


def inner_git(git: Git, folder: str, git_dir: str) -> Git:
    """Return a git for an inner work tree. A file monitor of its own would write to its git folder."""
    from gitsnap.git.trust import guarded  # loads what only inner repositories need

    inner = git.elsewhere(folder).with_env(GIT_DIR=git_dir, GIT_WORK_TREE=folder)
    return guarded(git, inner.with_config("core.fsmonitor="))


def is_without_git_folder(git: Git) -> bool:
    """Return whether `by_repository` gave this git our empty store, since the repository's own has gone."""
    return git.nesting is not None and git.env["GIT_DIR"] == os.path.realpath(git.nesting.store)


def by_repository(git: Git, paths: Iterable[str]) -> Generator[PathsInRepository, None, None]:
    """Yield the paths of each repository. One that was deleted is asked in an empty folder."""
    roots = inner_roots(git)
    groups: dict[str, list[str]] = {}
    for path in paths:
        root = root_of(path, roots)
        groups.setdefault(root, []).append(path[len(root) + 1 :] if root else path)
    for root, inside in groups.items():
        if not root or git.nesting is None:
            yield PathsInRepository(git, "", inside)
            continue
        git_dir = roots[root] if os.path.exists(f"{roots[root]}/HEAD") else git.nesting.store
        with temporary_folder() as empty:
            folder = f"{git.cwd}/{root}"
            inner = inner_git(git, folder if os.path.isdir(folder) else empty, git_dir)
            yield PathsInRepository(
                inner.with_nesting(git.nesting._replace(roots_file="")), f"{root}/", inside
            )
