"""Pruning builds on a pack that was written outside the lock."""

import glob
import os
import subprocess

import pytest

from gitsnap.git.keeping import pack_reachable, prune_objects
from gitsnap.git.process import Git


@pytest.mark.parametrize("meanwhile", ["added", "dropped", "pack removed"])
def test_exactly_what_is_needed_stays(tmp_path, meanwhile):
    env = {"PATH": os.environ["PATH"], "HOME": str(tmp_path), "GIT_CONFIG_NOSYSTEM": "1"}

    def run(*words, feed=""):
        return subprocess.check_output(["git", *words], input=feed, text=True, cwd=tmp_path, env=env).split()

    run("init", "-q", "--bare")
    old, new, _ = (run("hash-object", "-w", "--stdin", feed=text)[0] for text in "abc")
    git, folder = Git(str(tmp_path), env), f"{tmp_path}/objects"
    earlier = pack_reachable(git, folder, [old])
    if meanwhile == "pack removed":
        for path in glob.glob(f"{folder}/pack/*"):
            os.unlink(path)
    roots = {new} if meanwhile == "dropped" else {old, new}
    prune_objects(git, folder, roots, earlier)
    assert set(run("cat-file", "--batch-all-objects", "--batch-check=%(objectname)")) == roots
    assert all(os.path.exists(f"{folder}/pack/{name}.pack") for name in earlier.packs) == (
        meanwhile == "added"
    )
