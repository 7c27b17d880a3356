"""The programs that some slow tests need."""

import shutil
import subprocess

import pytest


def needs(*programs):
    """Return the mark that skips a test, with the reason, unless its programs are there."""
    missing = [program for program in programs if not shutil.which(program)]
    return pytest.mark.skipif(bool(missing), reason=f"not installed: {', '.join(missing)}")


def set_up(*command):
    """Run a command that this machine may not allow, such as `mount`, or skip the test with the reason."""
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        pytest.skip(f"{command[0]} does not work here: {done.stderr.strip()}")
    return done.stdout.strip()
