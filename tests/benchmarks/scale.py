"""Costs that must not grow faster than the job. They are CPU times, which a busy machine hardly changes."""

import contextlib
import fcntl
import os
import resource
import shutil
import subprocess
import threading
import time

from gitsnap.sessions.backups import back_up
from gitsnap.store.lookup import named_session
from tests.benchmarks.timing import SNAP, peak_megabytes, row
from tests.slow.many import copy_session
from tests.support import Repo


def _fresh(work):
    shutil.rmtree(work / "scale", ignore_errors=True)
    repo = Repo.create(work / "scale/work")
    repo.sh(
        "git clone -q --bare --no-local . ../origin.git; git remote add origin ../origin.git; git fetch -q"
    )
    return repo


def _cpu_seconds(repo, *command, code=0):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run(command, cwd=repo.path, capture_output=True, check=False)
    assert done.returncode == code, done.stderr
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


@contextlib.contextmanager
def _waiting_like_a_hook(repo, during):
    """Ask for the store's lock twenty times a second, and print the longest wait by the clock."""
    path, waits, done = repo.path / ".git/gitsnap/store.flock", [0.0], threading.Event()
    path.parent.mkdir(exist_ok=True)

    def ask():
        while not done.wait(0.05):
            with open(path, "a") as lock:
                started = time.perf_counter()
                fcntl.flock(lock, fcntl.LOCK_EX)
                waits.append(time.perf_counter() - started)

    asking = threading.Thread(target=ask)
    asking.start()
    try:
        yield
    finally:
        done.set()
        asking.join()
    row(f"longest wait for the lock during {during} / 1 s", f"{max(waits):.2f} s", max(waits), 1)


def _with_sessions(work, count):
    repo = _fresh(work)
    session = repo.snaps.pre("S")
    repo.write("a", "edited\n")
    session.post()
    copy_session(repo, "S", count - 1)
    return repo


def fetching(work):
    for count in (2500, 10_000):
        source = _with_sessions(work, count)
        ours, gits = (source.clone(name, "--no-local", source=".") for name in ("ours", "gits"))
        plain = _cpu_seconds(gits, "git", "fetch", "origin", "refs/snapshots/*:refs/snapshots/*")
        with _waiting_like_a_hook(ours, "that fetch"):
            cpu = _cpu_seconds(ours, SNAP, "fetch")
            row(f"`fetch` of {count:,} sessions / git's", f"{cpu:.1f} / {plain:.1f} s of CPU", cpu / plain, 3)


def pushing(work):
    repo = _with_sessions(work, 4500)
    with _waiting_like_a_hook(repo, "that push"):
        row(
            "`push --all` of 4,500 sessions",
            f"{_cpu_seconds(repo, SNAP, 'push', '--all', '-y'):.0f} s of CPU",
        )
    repo.git("update-ref", "refs/snapshots/S/pre", "HEAD")
    with _waiting_like_a_hook(repo, "that repair"):
        row(
            "`fsck --repair` of one fault among them",
            f"{_cpu_seconds(repo, SNAP, 'fsck', '--repair'):.0f} s of CPU",
        )


def thinning(work):
    repo = _fresh(work)
    repo.git("config", "snap.keepCount", "1000")
    repo.snaps.pre("S")
    with repo.opened() as opened:
        for _ in range(299):
            repo.write("a", os.urandom(1 << 20))
            back_up(named_session(opened, "S"), [str(repo.path / "a")], automatic=True)
    repo.git("config", "snap.keepCount", "250")
    with _waiting_like_a_hook(repo, "thinning 300 hook backups of 1 MB to 250"), repo.opened() as opened:
        back_up(named_session(opened, "S"), [str(repo.path / "a")], automatic=True)
    assert len(repo.snaps.session("S").records(kind="backup")) == 250
    with _waiting_like_a_hook(repo, "a push that shares them"):
        _cpu_seconds(repo, SNAP, "push", "--dry-run")


def many_files(work):
    for count, size in ((100, 3 << 20), (5000, 4000)):
        repo = _fresh(work)
        repo.git("config", "snap.keepCount", "0")
        repo.snaps.pre("S")
        paths = [f"many/{number}" for number in range(count)]
        for path in paths:
            repo.write(path, os.urandom(size))
        for job, some in (
            (f"a backup of {count:,} files of {size:,} bytes", paths),
            ("thinning them", paths[:1]),
        ):
            with _waiting_like_a_hook(repo, job), repo.opened() as opened:
                back_up(named_session(opened, "S"), [str(repo.path / path) for path in some], automatic=True)
            repo.git("config", "snap.keepBytes", str(count * size * 9 // 10))


def large_files(work):
    repo = _fresh(work)
    repo.snaps.pre("S")
    for kind, block in (
        ("random", lambda: os.urandom(10**6)),
        ("text", lambda: os.urandom(500_000).hex().encode()),
    ):
        with open(repo.path / "large", "wb") as file:
            file.writelines(block() for _ in range(250))
        cpu = _cpu_seconds(repo, SNAP, "backup", "large")
        peak = peak_megabytes([SNAP, "backup", "large"], repo.path)
        row(f"`backup` of 250 MB, {kind} / 150 MB", f"{peak:.0f} MB, {cpu:.1f} s of CPU", peak / 150, 1)
    row("`fetch` refusing that file", f"{_cpu_seconds(repo, SNAP, 'fetch', 'large', code=1):.2f} s of CPU")


def artifacts(work):
    repo = _fresh(work)
    repo.write(".gitignore", ".aiwg\n")
    for number in range(20_000):
        repo.write(f".aiwg/{number}.md", str(number))
    session, sizes = repo.snaps.pre("S"), []
    for message in ("first", "second"):
        session.checkpoint(message=message)
        blobs = {
            tuple(line.split()[2:4]) for line in repo.git("ls-tree", "-rl", "snapshots/S/log").split("\n")
        }
        sizes.append(sum(int(size) for _, size in blobs))
    row("a further checkpoint's records, with 20,000 unchanged artifacts", f"{sizes[1] - sizes[0]:,} bytes")


def scale(work):
    for case in (fetching, pushing, thinning, many_files, large_files, artifacts):
        case(work)
    shutil.rmtree(work / "scale")
