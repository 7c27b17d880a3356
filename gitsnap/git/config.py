"""Reading git's configuration, and changing the repository's own."""

import os

from gitsnap.git.process import Git, nul_split


def read_config(git: Git, key_pattern: str) -> dict[str, list[str]]:
    """Return the values of all keys that match. A key with no value means true."""
    values: dict[str, list[str]] = {}
    for item in nul_split(git.run("config", "-z", "--get-regexp", key_pattern, ok=(0, 1))):
        key, has_value, value = item.partition("\n")
        values.setdefault(key, []).append(value if has_value else "true")
    return values


def local_values(git: Git, key: str) -> list[str]:
    return nul_split(git.run("config", "--local", "-z", "--get-all", key, ok=(0, 1)))


def add_value(git: Git, key: str, value: str) -> None:
    git.run("config", "--local", "--add", key, value)


def remove_value(git: Git, key: str, value: str) -> None:
    git.run("config", "--local", "--fixed-value", "--unset-all", key, value)


class Preferences:
    """The user's choice of pager, editor and colour."""

    def __init__(self, git: Git) -> None:
        self._git = git.as_user()

    def program(self, variable: str) -> str:
        """Return the shell command for GIT_PAGER or GIT_EDITOR, or "" if there is none."""
        return os.fsdecode(self._git.attempt("var", variable).out).strip()

    def date_format(self) -> str:
        return os.fsdecode(self._git.attempt("config", "log.date").out).rstrip("\n")

    def wants_colour(self, *, terminal: bool, paged: bool) -> bool:
        """Return what `color.snap` says, else `color.ui`. Git knows that a dumb terminal has none."""
        git = self._git.with_env(GIT_PAGER_IN_USE="false")
        wanted = git.attempt("config", "--get-colorbool", "color.snap", str(terminal)).out.strip() == b"true"
        return wanted and (not paged or self.pager_shows_colour())

    def pager_shows_colour(self) -> bool:
        return self._git.attempt("config", "--type=bool", "color.pager").out.strip() != b"false"
