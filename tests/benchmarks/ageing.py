"""The cost of much use: many sessions, a long day, and sharing."""

import shutil
import time

from gitsnap import Snapshots
from gitsnap.capture.scanner import Scanner
from gitsnap.repo.caller import Caller
from gitsnap.sessions.opening import unwritten_session
from gitsnap.sessions.snapshots import add_snapshot
from gitsnap.store.write import writing
from tests.benchmarks.timing import SNAP, Step, medians, row, run
from tests.benchmarks.trees import Tree
from tests.support import BRIEF


def _with_origin(work, name, count):
    tree = Tree(work, name, count)
    origin = f"../{name}-origin.git"
    tree.sh(f"rm -rf {origin}; git clone -q --bare . {origin}; git remote remove origin || true")
    tree.sh(f"git remote add origin {origin}; git fetch -q")
    return tree


def _fill(tree, sessions):
    """Twenty records each: pre, 13 checkpoints, 3 backups, a brief with its checkpoint, post."""
    snaps = Snapshots(tree.path)
    draft = snaps.session().draft(BRIEF)
    for number in range(sessions):
        tree.edit(2)
        with tree.opened() as opened, opened.tree_lock, opened.lock:
            state = Scanner(opened).capture()
            with writing(unwritten_session(opened, Caller(opened.root), f"s{number}")) as write:
                for step, kind in enumerate(("pre", *["checkpoint"] * 13, "post")):
                    add_snapshot(write, state, kind, message=f"step {step}")
                write.update(ended=state.time)
        session = snaps.session(f"s{number}")
        session.backup_all(tree.files[:3])
        session.save(draft, unattended=True)
        if number % 50 == 0:
            tree.sh("git gc --auto --quiet")  # as the user's own commits and fetches would


def many_sessions(work, rounds):
    trees = {}
    for sessions in (10, 1000):
        filled = work / f"sessions-{sessions}/.git/filled"  # that takes minutes, so it is kept
        if not filled.exists():
            _fill(_with_origin(work, f"sessions-{sessions}", 1000), sessions)
            filled.touch()
        tree = trees[sessions] = Tree(work, f"sessions-{sessions}", 1000, keep_sessions=True)
        tree.sh("git gc --auto --quiet")
        run(Step([SNAP, "pre"], tree.path))
    commands = {
        "list": ([SNAP, "list"], 3),
        "checkpoint": ([SNAP, "checkpoint"], 1.5),
        "brief": ([SNAP, "brief"], 1.5),
        "git status": (["git", "status"], None),
        "git log -1": (["git", "log", "-1", "--decorate"], None),
        "git fetch": (["git", "fetch"], None),
    }
    for name, (command, target) in commands.items():
        ms = medians({n: Step(command, t.path, lambda t=t: t.edit(20)) for n, t in trees.items()}, rounds)
        figure = f"{ms[1000]:.0f} / {ms[10]:.0f} ms"
        if target:
            row(f"`{name}`, 1,000 sessions / 10", figure, ms[1000] / ms[10], target)
        else:
            row(f"`{name}`, 1,000 sessions / 10; extra time / 50 ms", figure, (ms[1000] - ms[10]) / 50, 1)


def sharing(work):
    tree = _with_origin(work, "sharing", 7000)
    origin, snaps = tree.path.parent / "sharing-origin.git", Snapshots(tree.path)
    tree.sh(f"git -C {origin} config receive.unpackLimit 1; git -C {origin} config receive.autogc false")
    session = snaps.pre("S")
    tree.edit(1000)
    session.backup_all(tree.files[:200])
    for _ in range(30):
        tree.edit(20)
        session.checkpoint()

    def sent():
        packs = set(origin.rglob("*.pack"))
        snaps.apply(session.plan_push())
        return sum(pack.stat().st_size for pack in set(origin.rglob("*.pack")) - packs) / 1000

    first = sent()
    for count in (1, 20):
        tree.edit(count)
        row(
            f"push of one more checkpoint, {count} of 1,000 dirty files edited / first push",
            f"{sent():.0f} / {first:.0f} kB",
        )
    row("secret gate, planning a first push of all that", _gate(tree, origin)[0])


def _gate(tree, origin):
    """The whole plan: listing the objects, naming them, and scanning them."""
    tree.sh(f"rm -rf {origin}; git init -q --bare {origin}")
    started = time.perf_counter()
    megabytes = Snapshots(tree.path).plan_push(remote=str(origin)).size_bytes / 1e6
    rate = megabytes / (time.perf_counter() - started)
    shutil.rmtree(origin)
    return f"{megabytes:.0f} MB at {rate:.0f} MB/s", rate


def gate(tree):
    tree.reset()
    Snapshots(tree.path).pre()
    figure, rate = _gate(tree, tree.path.parent / "empty.git")
    row(f"{tree.name}: secret gate, planning a first push; 20 MB/s / rate", figure, 20 / rate, 1)
