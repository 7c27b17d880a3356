"""A process's surroundings as a value, which a front end reads once and passes down."""

import os
from collections.abc import Mapping
from typing import NamedTuple

from gitsnap.system.spelling import path_below


class Environment(NamedTuple):
    """Variables and folders. `current_folder` is empty if it has been deleted."""

    variables: Mapping[str, str]
    current_folder: str
    home: str

    def expanded(self, path: str) -> str:
        """Return the path with a leading `~` or `~user` spelled out, as a shell does."""
        return self.home + path[1:] if f"{path}/".startswith("~/") else os.path.expanduser(path)

    def holds_home(self, folder: str) -> bool:
        """Return whether a real path is the home folder, or lies above it."""
        return path_below(folder, os.path.realpath(self.home or "/")) is not None

    @property
    def config_folder(self) -> str:
        return self.variables.get("XDG_CONFIG_HOME") or f"{self.home}/.config"

    @property
    def data_folder(self) -> str:
        """The folder for what gitsnap keeps outside any repository."""
        base = self.variables.get("XDG_DATA_HOME") or f"{self.home}/.local/share"
        chosen = self.variables.get("GIT_SNAP_DIR") or f"{base}/gitsnap"
        return os.path.realpath(os.path.join(self.current_folder, chosen))
