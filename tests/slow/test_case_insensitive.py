"""The journeys on a file system that ignores case, as macOS's does: exFAT, through FUSE."""

import contextlib
import os
import subprocess
import time

import pytest

from gitsnap.capture.scanner import Scanner
from tests.share.sharing import origin_of, save
from tests.slow.programs import needs, set_up
from tests.support import Repo

pytestmark = needs("mkfs.exfat", "mount.exfat-fuse", "losetup")


@pytest.fixture(scope="module")
def volume(tmp_path_factory):
    folder = tmp_path_factory.mktemp("exfat")
    image, mounted = folder / "image", folder / "volume"
    mounted.mkdir()
    with open(image, "wb") as file:
        file.truncate(200 << 20)
    set_up("mkfs.exfat", image)
    with contextlib.ExitStack() as cleanup:
        device = set_up("losetup", "--find", "--show", image)
        cleanup.callback(subprocess.run, ["losetup", "--detach", device], check=True)
        set_up("mount.exfat-fuse", device, mounted)
        cleanup.callback(subprocess.run, ["umount", "--lazy", mounted], check=True)
        yield mounted


@pytest.fixture
def repo(volume, tmp_path):
    made = Repo.create(volume / tmp_path.name / "Work", "--template=")
    made.sh("git init -q --bare --template= ../origin.git; git remote add origin ../origin.git")
    made.git("push", "-qu", "origin", "main")
    assert made.git("config", "core.ignoreCase") == "true"
    return made


def test_the_whole_journey(repo):
    before, users = repo.files(), repo.users_state()
    session = repo.snaps.pre("S")
    repo.snap("backup", "a")
    repo.turn("S", "echo edited >a; rm b; mkdir New; echo new >New/File")
    repo.snap("test", "--", "true")
    after = repo.files()
    assert repo.users_state() == users
    repo.snap("undo", "--yes")
    assert repo.files() == before
    repo.snap("undo", "--yes", repo.snaps.session().records(kind="undo")[0].id)
    assert repo.files() == after
    save(session)
    session.post()
    assert "New/File" in repo.snap("report").out
    repo.snap("push", "--yes")
    other = repo.clone("other", "--no-local")
    other.snap("fetch")
    other.snap("resume", "S", "--yes")
    assert other.files() == after
    repo.snap("rewind", "pre", "--yes")
    assert repo.files() == before
    for command in (["rotate", "--keep", "1"], ["fsck"], ["purge", "S", "--yes"], ["fsck"]):
        repo.snap(*command)
    repo.assert_healthy()


@pytest.mark.parametrize(
    "rename",
    [
        "git mv a A",
        "git mv a A; echo edited >A",
        "git mv a A; git commit -qm renamed",
        "git mv d x; git mv x D; echo edited >D/c",
        "mv notes x; mv x NOTES",
        "git mv d x; git mv x D",
        "rm a; mkdir A; echo inner >A/file",
    ],
)
def test_a_rename_that_changes_only_case(repo, rename):
    repo.write("notes", "untracked\n")
    before = repo.files()
    repo.snap("pre", "S")
    repo.sh(rename)
    after = repo.files()
    repo.snap("rewind", "pre", "--yes")
    assert repo.files() == before
    repo.snap("undo", "--yes")
    assert repo.files() == after
    repo.snap("fsck")


def test_a_rename_that_git_does_not_see_loses_no_byte(repo):
    repo.snap("pre", "S")
    repo.sh("mv a x; mv x A; echo edited >A; git snap rewind pre --yes")
    assert repo.read("a") == "a\n"
    repo.snap("undo", "--yes")
    assert repo.read("a") == "edited\n"


@pytest.mark.parametrize("rename", ["git mv a A; echo edited >A", "mv notes x; mv x NOTES"])
def test_a_turn_that_renames_so_is_undone(repo, rename):
    repo.write("notes", "untracked\n")
    before = repo.files()
    repo.snap("pre", "S")
    repo.turn("S", rename)
    repo.snap("undo", "--yes")
    assert repo.files() == before


def test_two_files_that_are_one_here_are_refused(repo, tmp_path):
    elsewhere = Repo(tmp_path / "elsewhere")
    repo.git("clone", "-q", "--no-local", "../origin.git", str(elsewhere.path))
    elsewhere.sh("git snap pre S; echo one >new; echo two >NEW; git snap push --bundle ../work.bundle --yes")
    repo.snap("fetch", str(tmp_path / "work.bundle"))
    before = repo.files()
    assert "same file" in repo.snap("resume", "S", "--yes", code=1).err and repo.files() == before


def test_a_rename_of_case_travels(repo):
    other = repo.clone("other", "--no-local")
    repo.snap("pre", "S")
    repo.sh("git mv a A; echo edited >A; git snap push --yes")
    other.sh("git snap fetch; git snap resume S --yes")
    assert other.files() == repo.files()


def test_a_path_in_another_case_is_the_same_file(repo):
    session = repo.snaps.pre("S")
    backup = session.backup(repo.path.parent / "WORK/D/C")
    assert "backups" in repo.git("for-each-ref", "refs/snapshots")
    repo.write("d/c", "edited\n")
    repo.snap("rewind", backup.id, "--yes")
    assert repo.read("d/c") == "d/c\n" and os.listdir(repo.path / "d") == ["c"]


def test_sessions_whose_names_differ_in_case_stay_apart(repo):
    other = repo.clone("other", "--no-local")
    for clone, name in ((repo, "Fix"), (other, "fix")):
        clone.snaps.pre(name).post()
        clone.snap("push", "--yes")
    repo.snap("pre", "FIX", code=1)
    repo.snap("fetch")
    assert len(repo.snaps.sessions()) == 2
    assert origin_of(repo).git("for-each-ref", "refs/snapshots").count("/log") == 2
    repo.snap("fsck")


def test_a_protected_file_is_seen_under_its_new_name_though_its_folder_seems_unchanged(repo):
    repo.sh("echo '*.local' >.gitignore; echo precious >d/old.local")
    time.sleep(3.2)  # until the folder's time counts as settled
    repo.snap("pre")
    repo.sh("mv d/old.local d/new.local")
    with repo.opened() as opened:
        assert Scanner(opened).sight().protected == {"d/new.local"}
