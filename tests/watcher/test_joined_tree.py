"""While the submodules are as at `pre`, a watcher answers a checkpoint before it writes the joined tree."""

import random
import time

import pytest

from gitsnap.api.watching import ResidentSnapshots
from gitsnap.capture.scanner import Scanner
from gitsnap.sessions.states import whole_tree
from gitsnap.store.inner import prune_inner
from gitsnap.store.lookup import named_session
from tests.support import Repo, needs_permissions
from tests.watcher.watching import resident_of, until, until_idle

pytestmark = pytest.mark.slow


@pytest.fixture
def repo(repo):
    Repo.create(repo.path.parent / "lib")
    add = "git -c protocol.file.allow=always submodule -q add ../lib"
    repo.sh(f"{add} top; {add} d/vendor/lib; git commit -qm libraries")
    return repo


def checkpoint(repo, script):
    """Return the id of a checkpoint that went by events."""
    resident = resident_of(repo)
    snaps = ResidentSnapshots(resident.scanner, str(repo.path), {})
    for _ in range(3):  # until git's files are old enough to be trusted
        time.sleep(0.03)
        snaps.session("S").checkpoint()
    resident.do_afterwards()
    repo.sh(script)
    return snaps.session("S").checkpoint().id


def read_tree(repo, record):
    with repo.opened() as opened:
        return whole_tree(named_session(opened, "S"), record)


def is_stored(repo, tree):
    return repo.run("git", "--git-dir=.git/gitsnap/inner.git", "cat-file", "-e", tree).code == 0


def scanned_tree(repo):
    with repo.opened() as opened, Scanner(opened).temporary_capture() as (_, now):
        return now.inner.tree


def test_it_is_the_tree_that_a_full_scan_gives(repo, session):
    rng, late = random.Random(0), 0
    for number in range(14):
        path = rng.choice(["a", "new", "d/c", "d/vendor/notes", "d/vendor/lib.txt", "top.txt"])
        taken = checkpoint(repo, rng.choice([f"echo {number} > {path}"] * 2 + [f"rm -f {path}"]))
        tree = scanned_tree(repo)
        late += not is_stored(repo, tree)
        resident_of(repo).do_afterwards()
        assert is_stored(repo, tree) and read_tree(repo, taken) == tree
    assert late > 7


@pytest.mark.parametrize(
    "change",
    [
        "git rm -q --cached top",
        "git rm -q --cached d/vendor/lib",
        "git add nested 2>/dev/null",
        "git update-index --cacheinfo 160000,$(git rev-parse HEAD),top --skip-worktree top",
        "echo a file > unused",
    ],
)
def test_it_is_that_tree_after_gitlinks_have_come_and_gone(repo, change):
    add = "git -c protocol.file.allow=always submodule -q add ../lib unused"
    repo.sh(f"git clone -q ../lib nested; {add}; git commit -qm unused; rm -r unused")
    repo.snaps.pre("S")
    repo.sh(change)
    taken = checkpoint(repo, "echo edited > a")
    tree = scanned_tree(repo)
    assert not is_stored(repo, tree) and read_tree(repo, taken) == tree


def test_a_real_watcher_writes_it_unasked(repo, session):
    repo.snaps.watch()
    until_idle(repo)
    for number in range(4):
        repo.write("a", str(number))
        repo.snap("checkpoint")
        tree = scanned_tree(repo)
        assert until(lambda tree=tree: is_stored(repo, tree), 5)


@pytest.mark.parametrize("first", ["nothing", "prune", "fsck"])
def test_nothing_is_lost_if_the_watcher_dies_first(repo, session, first):
    taken = checkpoint(repo, "echo then > d/c")
    assert not is_stored(repo, scanned_tree(repo))
    repo.sh("echo now > d/c; echo now > top/a; rm d/vendor/lib/b")
    if first == "prune":
        with repo.opened() as opened:
            prune_inner(opened)
    elif first == "fsck":
        assert repo.snaps.fsck().problems == ()
    repo.snap("rewind", taken, "--yes")
    assert repo.sh("cat d/c top/a d/vendor/lib/b").split() == ["then", "a", "b"]


def test_checkpoints_after_the_inner_store_was_deleted_are_whole(repo, session):
    checkpoint(repo, "echo then > d/c")
    repo.sh("rm -rf .git/gitsnap/inner.git")
    taken = checkpoint(repo, "echo now > d/c")
    assert repo.snap("show", f"{taken}:top/a").out == "a\n"


@needs_permissions
def test_a_reader_who_cannot_write_it_is_told(repo, session):
    taken = checkpoint(repo, "echo then > d/c")
    repo.sh("echo now > top/a; chmod -R a-w .git")
    unwritable = repo.snap("diff", taken, ordinary_user=True)
    repo.sh("chmod -R u+w .git")
    assert "without the files of its submodules" in unwritable.err
    writable = repo.snap("diff", taken)
    assert "+now" in writable.out and not writable.err


def test_a_submodule_that_has_moved_on_is_joined_before_the_answer(repo, session):
    repo.sh("echo moved > top/a; git -C top commit -qam moved")
    taken = checkpoint(repo, "echo then > a")
    assert is_stored(repo, scanned_tree(repo))
    assert repo.snap("show", f"{taken}:top/a").out == "moved\n"
