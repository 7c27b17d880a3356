import contextlib
import fcntl
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from tests.support import BRIEF, Repo
from tests.survival.damage import ids
from tests.survival.forking import Child

WRITERS = 32


def record(session, number):
    """One write of each sort in turn. Returns the id that was acknowledged."""
    if number % 8 == 0:
        return session.save(session.draft(BRIEF), unattended=True).id
    if number % 4 == 1:
        return session.checkpoint(message=f"writer {number}").id
    return session.backup("/private" if number % 2 else "shared", content=b"%d" % number).id


@contextlib.contextmanager
def user_at_work(repo):
    """Commits, fetches and collects garbage without a pause. Any failure of git's fails the test."""
    done = threading.Event()

    def repeat(script):
        repo.sh(script)
        while not done.wait(0.05):
            repo.sh(script)

    with ThreadPoolExecutor() as pool:
        user = pool.submit(repeat, "echo x >> a; git commit -qam work; git fetch -q; git gc -q")
        try:
            yield
        finally:
            done.set()
        user.result()


def race(repo, sessions):
    gate = repo.path.parent / "gate"
    with gate.open("w") as held:
        fcntl.flock(held, fcntl.LOCK_EX)

        def write(session, number):
            with gate.open() as waiting:
                fcntl.flock(waiting, fcntl.LOCK_SH)
            return record(session, number)

        children = [Child(partial(write, sessions[n % len(sessions)], n)) for n in range(WRITERS)]
        with user_at_work(repo):
            fcntl.flock(held, fcntl.LOCK_UN)
            written = [child.wait() for child in children]
    assert [outcome for outcome in written if not isinstance(outcome, str)] == []
    return written


def assert_nothing_lost(repo, written):
    stored = set().union(*(ids(repo.snaps.session(info.name)) for info in repo.snaps.sessions()))
    assert len(set(written)) == WRITERS and set(written) <= stored
    assert sorted(brief.number for brief in repo.snaps.briefs()) == [1, 2, 3, 4]
    assert repo.snaps.fsck().problems == ()
    repo.assert_healthy()


@pytest.mark.parametrize("opened", [True, False], ids=["open", "none open yet"])
@pytest.mark.slow
def test_writers_in_one_session(repo, opened):
    if opened:
        repo.snaps.pre()
    assert_nothing_lost(repo, race(repo, [repo.snaps.session()]))
    assert len(repo.snaps.sessions()) == 1


@pytest.mark.slow
def test_writers_across_work_trees(repo):
    trees = [repo]
    for name in ("one", "two", "three", "four"):
        repo.git("worktree", "add", "-q", f"../{name}")
        trees.append(Repo(repo.path.parent / name))
    assert_nothing_lost(repo, race(repo, [tree.snaps.session() for tree in trees]))
    assert len(repo.snaps.sessions()) == len(trees)


@pytest.mark.slow
def test_threads_share_one_snapshots_object(repo, snaps):
    session = snaps.session()

    def write_then_read(number):
        written = record(session, number)
        assert written in ids(session)
        return written

    with user_at_work(repo), ThreadPoolExecutor(WRITERS) as pool:
        written = list(pool.map(write_then_read, range(WRITERS)))
    assert_nothing_lost(repo, written)
