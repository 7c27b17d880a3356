"""Which untracked paths a snapshot takes."""

from functools import cache
from typing import NamedTuple

from gitsnap.git.objects import TREE
from gitsnap.git.rules import ancestors
from gitsnap.git.trees import TreeView
from gitsnap.policy import Settings, is_secret_name

EXCLUDED = "excluded"
SECRET = "secret-like name"
FORMERLY_IGNORED = "ignored until a restore"
RUN_LOG = "the log of a run"
TOO_MANY = "too many new files"


class Selection(NamedTuple):
    """The untracked paths. In `listed` and `skipped`, a folder left out whole stands for its files."""

    taken: list[str]
    listed: list[str]
    skipped: dict[str, str]

    @property
    def logs(self) -> frozenset[str]:
        """The files that a `run` prints to, tracked ones too."""
        return frozenset(path for path, reason in self.skipped.items() if reason == RUN_LOG)


def select_untracked(
    paths: list[str], staged: TreeView, settings: Settings, formerly_ignored: set[str], logs: set[str]
) -> Selection:
    @cache
    def new_folder(folder: str) -> str:
        """Return the outermost folder at or above this one that holds no tracked file, or ""."""
        if not folder:
            return ""
        outer = new_folder(folder.rpartition("/")[0])
        entry = None if outer else staged.entry(folder)
        return outer or ("" if entry and entry.mode == TREE else f"{folder}/")

    excluded = settings.excluded
    skipped: dict[str, str] = {}
    groups: dict[str, list[str]] = {}
    for path in paths:
        parent = path.rstrip("/").rpartition("/")[0]
        folder = new_folder(parent)
        if formerly_ignored and (
            covering := formerly_ignored.intersection((path, *(f"{up}/" for up in ancestors(path))))
        ):
            skipped[min(covering)] = FORMERLY_IGNORED
        elif path in logs:
            skipped[path] = RUN_LOG
        elif excluded(path):
            skipped[folder if folder and excluded(folder) else path] = EXCLUDED
        elif is_secret_name(path):
            skipped[path] = SECRET
        else:
            groups.setdefault(folder or parent, []).append(path)
    surplus = sum(map(len, groups.values())) - settings.max_new_files
    for group in sorted(groups, key=lambda name: (-len(groups[name]), name)):
        if surplus <= 0:
            break
        members = groups.pop(group)
        surplus -= len(members)
        skipped.update(dict.fromkeys([group] if group.endswith("/") else members, TOO_MANY))
    taken = [path for members in groups.values() for path in members]
    return Selection(taken, sorted([*taken, *skipped]), skipped)
