"""The user's choice of pager, editor and colour, as git has it. None of this is public."""

import os

from gitsnap.git.config import Preferences
from gitsnap.git.process import Git


def preferences() -> Preferences:
    return Preferences(Git.at(os.curdir, os.environ))
