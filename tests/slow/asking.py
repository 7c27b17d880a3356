"""Slow tests run only when they are asked for, and their programs are there."""

import os
import shutil

import pytest


def slow(*programs):
    """Return the mark that skips a test, with the reason, unless it can and should run."""
    missing = [program for program in programs if not shutil.which(program)]
    if not os.environ.get("GIT_SNAP_TEST_SLOW"):
        return pytest.mark.skip(reason="slow; ask for it with GIT_SNAP_TEST_SLOW=1")
    return pytest.mark.skipif(bool(missing), reason=f"not installed: {', '.join(missing)}")
