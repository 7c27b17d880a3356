"""`log` of a long session, against a checkpoint and against `git log`."""

import os
import shutil

from gitsnap.api.environment import read_environment
from gitsnap.recorder import events
from gitsnap.recorder.delivery import deliver
from tests.benchmarks.timing import SNAP, Step, medians, row
from tests.benchmarks.trees import Tree

_TURNS = 500


def _turn(tree, number):
    def send(kind, **fields):
        deliver(events.Event(kind, kind, "claude", "bench", str(tree.path), **fields), read_environment())

    send(events.PROMPT, prompt=f"task {number}")
    tree.edit(3)
    tree.sh(f"git commit -qam 'task {number}'")
    send(events.TURN_END)


def long_log(work, medium, rounds):
    """Each turn edits three files and commits, so that git has as many commits to search."""
    shutil.rmtree(work / "history", ignore_errors=True)  # an earlier run's commits would slow git down
    tree = Tree(work, "history", 1000, with_jj=False)
    tree.reset()
    tree.sh("git config snap.watcher false")
    for number in range(_TURNS):
        _turn(tree, number)
    medium.reset()
    medium.sh(f"{SNAP} pre")
    measure(tree, medium, rounds)


def measure(tree, medium, rounds):
    def forget():
        tree.sh("rm -f .git/gitsnap/log.cache")

    ms = medians(
        {
            "checkpoint": Step([SNAP, "checkpoint"], medium.path, lambda: medium.edit(20)),
            "first": Step([SNAP, "log"], tree.path, forget),
            "next": Step([SNAP, "log"], tree.path, lambda: _turn(tree, "more")),
            "again": Step([SNAP, "log"], tree.path),
        },
        rounds,
    )
    for name, when in (("first", "the first time"), ("next", "after one more turn"), ("again", "again")):
        what = f"`log` of {_TURNS} turns, {when} / checkpoint, {medium.count:,} files"
        row(what, f"{ms[name]:.0f} / {ms['checkpoint']:.0f} ms", ms[name] / ms["checkpoint"], 2)
    _search(tree, rounds, "as recorded")
    tree.sh("git gc -q")  # git searches packed commits much faster, which is the harder test
    _search(tree, rounds, "after gc")


def _search(tree, rounds, when):
    text = f"# edit {os.getpid()} {_TURNS // 2}"
    assert f"@{_TURNS // 2} " in tree.sh(f"{SNAP} log -S '{text}'")
    ms = medians({name: Step([name, "log", "-S", text], tree.path) for name in (SNAP, "git")}, rounds)
    what = f"`log -S` of {_TURNS} turns, {when} / `git log -S` of as many commits"
    row(what, f"{ms[SNAP]:.0f} / {ms['git']:.0f} ms", ms[SNAP] / ms["git"], 2)
