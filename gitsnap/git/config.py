"""Values of multi-valued keys in the repository's own configuration file."""

from __future__ import annotations

from gitsnap.git.process import Git, nul_split


def local_values(git: Git, key: str) -> list[str]:
    return nul_split(git.run("config", "--local", "-z", "--get-all", key, ok=(0, 1)))


def add_value(git: Git, key: str, value: str) -> None:
    git.run("config", "--local", "--add", key, value)


def remove_value(git: Git, key: str, value: str) -> None:
    git.run("config", "--local", "--fixed-value", "--unset-all", key, value)
