"""The user's choice of pager, editor and colour."""

from __future__ import annotations

import os

from gitsnap.git.process import Git


def _git() -> Git:
    return Git.at(os.curdir).as_user()


def program(variable: str) -> str:
    """A shell command, for GIT_PAGER or GIT_EDITOR; empty if there is none."""
    return os.fsdecode(_git().attempt("var", variable).out).strip()


def wants_colour(*, terminal: bool) -> bool:
    """By `color.snap`, else `color.ui`. Git knows that a dumb terminal has none."""
    git = _git().with_env(GIT_PAGER_IN_USE="false")
    return git.attempt("config", "--get-colorbool", "color.snap", str(terminal)).out.strip() == b"true"


def pager_shows_colour() -> bool:
    return _git().attempt("config", "--type=bool", "color.pager").out.strip() != b"false"
