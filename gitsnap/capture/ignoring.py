"""What stays out of the repository, and what git ignored until a rule went."""

from __future__ import annotations

import contextlib
import hashlib
import os
from collections.abc import Iterable

from gitsnap.capture.bounds import Bounds, git_folders
from gitsnap.capture.files import NotReadable, link_above, read_file
from gitsnap.git.process import nul_joined, nul_split
from gitsnap.git.rules import ancestors, conversions, ignored, tracked_paths
from gitsnap.policy import is_safe_path, is_secret_name
from gitsnap.store.workspace import Workspace

_SHELTERED = "sheltered"
_MAX_RULES_BYTES = 1 << 20


def keep_outer_rules(workspace: Workspace, *, remember: bool) -> str | None:
    """Names a local copy of the ignore rules that no tree holds: the global ones and `info/exclude`."""
    config_home = os.environ.get("XDG_CONFIG_HOME") or "~/.config"
    personal = os.path.expanduser(workspace.settings.text("core.excludesFile") or f"{config_home}/git/ignore")
    rules = b""
    for path in (os.path.join(workspace.root, personal), f"{workspace.shared.path}/info/exclude"):
        with contextlib.suppress(NotReadable):
            content = read_file(os.path.realpath(path), _MAX_RULES_BYTES)
            rules += content.data + b"\n" if content else b""
    if not rules:
        return None
    name = hashlib.sha256(rules).hexdigest()[:16]
    if remember and outer_rules_file(workspace, name) is None:
        workspace.clone_state.write(f"rules/{name}", rules)
    return name


def outer_rules_file(workspace: Workspace, name: str | None) -> str | None:
    path = f"{workspace.clone_state.path}/rules/{name}"
    return path if name and os.path.exists(path) else None


def sheltered_paths(workspace: Workspace) -> set[str]:
    """Files and folders that a restore stopped ignoring. Snapshots skip them while they are untracked."""
    return set(nul_split(workspace.tree_state.read(_SHELTERED)))


def set_sheltered(workspace: Workspace, paths: Iterable[str]) -> None:
    workspace.tree_state.write(_SHELTERED, nul_joined(sorted(paths)), durable=True)


def shareable(workspace: Workspace, candidates: set[str]) -> set[str]:
    """Return those whose own bytes a snapshot would put in the repository too."""
    excluded, root, sheltered = workspace.settings.excluded, workspace.root, sheltered_paths(workspace)
    bounds = Bounds(git_folders(workspace))
    if workspace.tracked_only:
        candidates = candidates.intersection(tracked_paths(workspace.git))
    paths = {
        path
        for path in candidates - sheltered
        if is_safe_path(path)
        and not bounds.folder_around(path)
        and not (is_secret_name(path) or excluded(path) or link_above(root, path))
        and not any(f"{up}/" in sheltered or os.path.lexists(f"{root}/{up}/.git") for up in ancestors(path))
    }
    paths -= {path for path, found in conversions(workspace.git, paths).items() if "filter" in found}
    return paths - ignored(workspace.git, paths)
