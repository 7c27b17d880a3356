"""The programs that some slow tests need."""

import shutil

import pytest


def needs(*programs):
    """Return the mark that skips a test, with the reason, unless its programs are there."""
    missing = [program for program in programs if not shutil.which(program)]
    return pytest.mark.skipif(bool(missing), reason=f"not installed: {', '.join(missing)}")
