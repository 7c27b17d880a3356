"""A capture that goes by events is the same as a full scan's, with no pause before it."""

import errno
import os
import random
import shutil
import tempfile
import time
from pathlib import Path

import pytest

from gitsnap.api.watching import ResidentSnapshots
from gitsnap.capture.scanner import Scanner
from gitsnap.capture.watches import Watches
from gitsnap.errors import SnapError
from gitsnap.system import folder_events
from tests.support import Repo
from tests.watcher.watching import resident_of

FOLDERS = ("", "d", "d/e", "new", "build", "sub", "é \n")
NAMES = ("a", "b", "c", "x.log", ".env", "t.txt", ":(top)", "kept")
FILE_OPERATIONS = (
    *["echo $R >>$F"] * 6,
    *("echo a >$F", "echo b >$F", "rm -f $F", "rm -f $F", "touch $F", "chmod +x $F", "chmod 600 $F"),
    *("mv $F $G", "echo $R >tmp; mv tmp $F", "ln -sf a $F", "printf 'a\\r\\n' >$F", "git show HEAD:./$F >$F"),
)
OTHER_OPERATIONS = (
    *(
        "mkdir -p $D",
        "mkdir -p $D; echo $R >$F",
        "mv $D $E",
        "rm -rf $D",
        "mv $D ../out$R; ln -s ../out$R $D",
    ),
    *("rm -f $F; mkdir $F; echo 1 >$F/a", "rm -rf $D; echo 1 >$D", "rm -f $F; mkfifo $F; sleep 0.03; rm $F"),
    *("echo '*.log' >>.gitignore", "echo build >>.gitignore", "echo e >$D/.gitignore", "rm -f .gitignore"),
    *(
        "echo new >.git/info/exclude",
        "rm -f .git/info/exclude",
        "mkdir -p ~/.config/git; echo c >~/.config/git/ignore",
    ),
    *("echo '* text=auto' >.gitattributes", "rm -f .gitattributes", "git config core.fileMode false"),
    *(
        "git add -A",
        "git add -f $F",
        "git add -N $F",
        "git rm -q --cached $F",
        "git add -A; git commit -qm $R",
    ),
    *("git checkout -qf -B other HEAD~1", "git checkout -qf main", "git stash -q", "git stash pop -q"),
    *("git reset -q --hard", "git reset -q --soft HEAD~1", "git update-index --assume-unchanged $F"),
    *("git -C sub commit -qam $R --allow-empty", "git -C sub checkout -q .", "git config snap.protect build"),
)


def assert_same(resident, repo, story=()):
    resident.scanner.catch_up()
    with resident.repo.request(), resident.scanner.by_events():
        quick = resident.scanner.capture()
        if quick.join:
            quick = quick._replace(sighting=quick.sighting._replace(stored_tree=quick.join()))
    with repo.opened() as opened:
        full = Scanner(opened).capture()
    assert quick.detail == full.detail, story
    assert (quick.tree, quick.fingerprint()) == (full.tree, full.fingerprint()), story
    assert quick.sighting._replace(started_ns=0) == full.sighting._replace(started_ns=0), story
    return quick


def settle(resident, repo):
    """Let git's files grow old enough to be trusted, so that the next capture can go by events."""
    for _ in range(2):
        time.sleep(0.03)
        assert_same(resident, repo)


def wander(repo, seed, rounds):
    repo.sh("mkdir build; echo 1 >build/kept; git add -f build; git commit -qm kept")
    if seed % 3 == 0:
        Repo.create(repo.path / "sub")
    rng, resident, story = random.Random(seed), resident_of(repo), []
    for number in range(rounds):
        is_plain = rng.random() < 0.75
        for _ in range(rng.randint(1, 4)):
            d, e = (rng.choice(FOLDERS[1:]) for _ in "de")
            f, g = (os.path.join(".", rng.choice(FOLDERS[:2] + FOLDERS), rng.choice(NAMES)) for _ in "fg")
            story.append((rng.choice(FILE_OPERATIONS if is_plain else OTHER_OPERATIONS), d, e, f, g))
            repo.run(
                "sh", "-c", f"IFS=; {story[-1][0]}", env={"D": d, "E": e, "F": f, "G": g, "R": str(number)}
            )
        assert_same(resident, repo, story[-12:])
        if not is_plain and rng.random() < 0.7:
            settle(resident, repo)
    return resident


@pytest.mark.parametrize("seed", range(int(os.environ.get("GITSNAP_TEST_SEEDS", 3))))
def test_random_operations(repo, seed):
    wander(repo, seed, 30)


@pytest.mark.skipif(not os.access("/dev/shm", os.W_OK), reason="there is no tmpfs")
def test_random_operations_in_memory():
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        assert wander(Repo.create(Path(folder, "work")), 100, 12).watches.is_exact


def scans_for(resident, repo, script):
    settle(resident, repo)
    before = resident.scanner.full_scans
    repo.sh(script)
    assert_same(resident, repo)
    return resident.scanner.full_scans - before


@pytest.fixture
def exact(resident):
    if not resident.watches.is_exact:
        pytest.skip("events are not trusted on this file system")
    return resident


def test_plain_edits_take_no_scan(exact, repo):
    repo.sh("echo '*.log' >.gitignore; echo staged >b; git add b")
    script = "echo 1 >>a; rm d/c; echo 2 >d/new; echo 3 >x.log; echo 4 >.env; echo 5 >>b; chmod +x b"
    assert scans_for(exact, repo, script) == 0
    assert scans_for(exact, repo, "echo a >a; echo d/c >d/c; rm d/new .env") == 0


def test_an_ignored_folder_is_watched_only_if_it_has_tracked_or_protected_files(exact, repo):
    repo.sh("mkdir -p out/deep; echo 1 >out/deep/f; echo out >.gitignore")
    assert scans_for(exact, repo, "mkdir out/deep/more") == 0
    repo.git("add", "-f", "out/deep/f")
    assert scans_for(exact, repo, "echo 2 >out/deep/f") == 0
    repo.sh("git rm -qrf --cached out; git config snap.protect out/deep/f2")
    scans_for(exact, repo, "echo 2 >out/deep/f2")


@pytest.mark.parametrize("rules", [".gitignore", "d/.gitignore", ".git/info/exclude"])
def test_a_changed_rule_holds_for_files_that_did_not_change(exact, repo, rules):
    repo.sh(f"mkdir d/out; echo 1 >d/out/f; echo 1 >d/loose; echo out >{rules}")
    assert scans_for(exact, repo, f"echo loose >{rules}") == 1
    scans_for(exact, repo, "echo 2 >d/out/f")


def test_a_file_that_was_just_ignored_is_backed_up_in_private(exact, repo):
    snaps = ResidentSnapshots(exact.scanner, str(repo.path), {})
    settle(exact, repo)
    for script in ("echo open >notes", "echo notes >.gitignore; echo private >notes"):
        repo.sh(script)
        exact.scanner.catch_up()
        snaps.session().backup("notes")
    assert repo.has_blob("open\n") and not repo.has_blob("private\n")


def test_a_burst_that_overflows_the_queue(exact, repo):
    settle(exact, repo)
    with open(repo.path / "a", "ab", 0) as one, open(repo.path / "b", "ab", 0) as other:
        for _ in range(int(Path("/proc/sys/fs/inotify/max_queued_events").read_text()) // 2 + 1):
            one.write(b"1")
            other.write(b"2")
    repo.sh("echo unheard >d/c; mkdir late")
    assert_same(exact, repo)
    assert scans_for(exact, repo, "echo heard >late/f") == 0


def test_a_clean_submodule_costs_nothing_and_no_change_in_it_is_missed(exact, repo, monkeypatch):
    Repo.create(repo.path.parent / "lib")
    repo.sh("git -c protocol.file.allow=always submodule -q add ../lib lib; git commit -qm lib")
    settle(exact, repo)
    with monkeypatch.context() as patch, exact.repo.request():
        patch.setattr("gitsnap.capture.whole.InnerScan", None)
        repo.write("a", "outer")
        assert exact.scanner.sight().uncommitted == {"a"}
    for script in (
        *("echo 1 >lib/d/c", "git -C lib commit -qam inner", "git -C lib reset -q --soft HEAD~1"),
        *("git -C lib switch -qc x/y; echo 1 >lib/new", "echo new >>.git/modules/lib/info/exclude"),
        "c=$(git -C lib rev-parse HEAD@{2}); echo $c >.git/modules/lib/refs/heads/x/y",
    ):
        assert scans_for(exact, repo, script) == 1


def test_a_write_that_raises_no_event_is_in_a_full_capture(exact, repo):
    os.link(repo.path / "a", repo.path.parent / "link")
    settle(exact, repo)
    repo.write("../link", "through a hard link")
    with exact.repo.request():
        assert exact.scanner.capture().tree == repo.tree_git_would_write()


def test_out_of_watches_it_scans_and_says_so(repo, session, monkeypatch):
    resident, add = resident_of(repo), folder_events.FolderEvents.add

    def only_the_top(self, folder):
        if folder != str(repo.path):
            raise OSError(errno.ENOSPC, "No space left on device")
        return add(self, folder)

    monkeypatch.setattr(folder_events.FolderEvents, "add", only_the_top)
    assert scans_for(resident, repo, "echo 1 >d/c") == 1
    assert "max_user_watches" in resident.watches.limit


@pytest.mark.parametrize(
    ("method", "number", "setting"),
    [("add", errno.ENOSPC, "max_user_watches"), ("__init__", errno.EMFILE, "max_user_instances")],
)
def test_with_none_to_start_with_it_names_the_limit(repo, session, monkeypatch, method, number, setting):
    def refuse(*_, **__):
        raise OSError(number, os.strerror(number))

    monkeypatch.setattr(folder_events.FolderEvents, method, refuse)
    with repo.opened() as opened, pytest.raises(SnapError) as raised:
        Watches(opened, opened.git_dir)
    assert setting in raised.value.hint


def test_what_was_pruned_is_not_found_through_an_open_pack(resident, repo):
    repo.write("a", "soon gone")
    assert_same(resident, repo)
    repo.snap("checkpoint")
    repo.git("gc", "-q")
    assert_same(resident, repo)
    repo.sh("git snap purge S --yes; git gc -q --prune=now")
    shutil.rmtree(repo.path / "d")
    resident.scanner.catch_up()
    with resident.repo.request(), resident.scanner.by_events():
        tree = resident.scanner.capture().tree
    assert repo.git("show", f"{tree}:a") == "soon gone"
