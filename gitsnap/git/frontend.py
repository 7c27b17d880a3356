"""The user's choice of pager, editor and colour."""

from __future__ import annotations

import os

from gitsnap.git.process import Git


def _git() -> Git:
    return Git.at(os.curdir).as_user()


def program(variable: str) -> str:
    """A shell command, for GIT_PAGER or GIT_EDITOR; empty if there is none."""
    return os.fsdecode(_git().attempt("var", variable).out).strip()


def wants_colour() -> bool:
    """On a terminal: `color.snap`, else `color.ui`."""
    return _git().attempt("config", "--get-colorbool", "color.snap", "true").out.strip() == b"true"
