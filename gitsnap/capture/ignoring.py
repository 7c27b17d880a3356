"""What stays out of the repository, and what git ignored until a rule went."""

import contextlib
import hashlib
import os
from collections.abc import Iterable

from gitsnap.capture.bounds import Bounds, git_folders
from gitsnap.git.nesting import inner_roots, root_of
from gitsnap.git.process import nul_joined, nul_split
from gitsnap.git.rules import ancestors, conversions, ignored, link_above, tracked_paths
from gitsnap.policy import is_safe_path, is_secret_name
from gitsnap.repo import state_files
from gitsnap.repo.repo import Repo
from gitsnap.system.reading import NotReadable, read_file

_MAX_RULES_BYTES = 1 << 20


def keep_outer_rules(repo: Repo, *, remember: bool) -> str | None:
    """Copy the ignore rules that no tree holds (global and `info/exclude`), and return the copy's name."""
    rules = b""
    for path in (repo.personal_ignore_file, f"{repo.shared.path}/info/exclude"):
        with contextlib.suppress(NotReadable):
            content = read_file(os.path.realpath(path), _MAX_RULES_BYTES)
            rules += content.data + b"\n" if content else b""
    if not rules:
        return None
    name = hashlib.sha256(rules).hexdigest()[:16]
    if remember and outer_rules_file(repo, name) is None:
        repo.state(state_files.OUTER_IGNORE_RULES, name).write(rules)
    return name


def outer_rules_file(repo: Repo, name: str | None) -> str | None:
    path = repo.state(state_files.OUTER_IGNORE_RULES, name or "").path
    return path if name and os.path.exists(path) else None


def formerly_ignored_paths(repo: Repo) -> set[str]:
    """Return the paths that a restore stopped ignoring. Snapshots skip them while they are untracked."""
    return set(nul_split(repo.state(state_files.FORMERLY_IGNORED).read()))


def set_formerly_ignored(repo: Repo, paths: Iterable[str]) -> None:
    repo.state(state_files.FORMERLY_IGNORED).write(nul_joined(sorted(paths)), durable=True)


def run_logs(repo: Repo) -> set[str]:
    """Return the files that a `run` printed to. Snapshots skip them while they are there and untracked."""
    return set(nul_split(repo.state(state_files.RUN_LOGS).read()))


def set_run_logs(repo: Repo, paths: Iterable[str]) -> None:
    repo.state(state_files.RUN_LOGS).write(nul_joined(sorted(paths)))


def shareable(repo: Repo, candidates: set[str]) -> set[str]:
    """Return the paths whose own bytes a snapshot would put in the repository too."""
    excluded, root, formerly_ignored = repo.settings.excluded, repo.root, formerly_ignored_paths(repo)
    bounds = Bounds(git_folders(repo))
    if repo.tracked_only:
        candidates = candidates.intersection(tracked_paths(repo.git))
    inner = inner_roots(repo.git)
    paths = {
        path
        for path in candidates - formerly_ignored
        if is_safe_path(path)
        and not root_of(path, inner)
        and not bounds.folder_around(path)
        and not (is_secret_name(path) or excluded(path) or link_above(root, path))
        and not any(
            f"{up}/" in formerly_ignored or os.path.lexists(f"{root}/{up}/.git") for up in ancestors(path)
        )
    }
    paths -= {path for path, found in conversions(repo.git, paths).items() if "filter" in found}
    return paths - ignored(repo.git, paths)
