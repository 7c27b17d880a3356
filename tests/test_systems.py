"""What differs on macOS and Windows, as far as Linux can stand in for them."""

import errno
import fcntl
import os

import pytest

from gitsnap.system.spelling import folded, path_below
from tests.support import Repo, refusal

AS_ON_WINDOWS = "import sys; sys.platform = 'win32'; sys.modules['fcntl'] = None\n"


@pytest.mark.parametrize(("command", "code"), [("pre", 1), ("-h", 1), ("hook", 0)])
def test_native_windows_gets_one_line(repo, command, code):
    ran = repo.python(
        f"{AS_ON_WINDOWS}sys.argv[1:] = ['{command}']; from gitsnap.__main__ import main; main()"
    )
    assert (ran.code, ran.out, ran.err.count("\n")) == (code, "", 1) and "WSL" in ran.err


def test_so_does_a_script_there(repo):
    last_line = repo.python(f"{AS_ON_WINDOWS}from gitsnap import Snapshots").err.splitlines()[-1]
    assert "SnapError" in last_line and "WSL" in last_line


@pytest.mark.parametrize("failure", [None, errno.ENOTSUP, errno.EIO])
def test_a_write_drains_the_drives_cache_once(repo, session, monkeypatch, failure):
    calls = []

    def full_fsync(descriptor, command):
        calls.append(command)
        if failure:
            raise OSError(failure, os.strerror(failure))

    monkeypatch.setattr(fcntl, "F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr(fcntl, "fcntl", full_fsync)
    refusal("io-error", session.backup, "a") if failure == errno.EIO else session.backup("a")
    assert calls == [51]


def test_spellings_of_one_name():
    assert folded("CAF\u00c9") == folded("cafe\u0301") != folded("cafe")


def test_another_spelling_is_inside_only_if_it_is_the_same_folder(tmp_path):
    (tmp_path / "Work").mkdir()
    assert path_below(f"{tmp_path}/Work", f"{tmp_path}/work/a") is None
    (tmp_path / "work").symlink_to("Work")
    assert path_below(f"{tmp_path}/Work", f"{tmp_path}/work/d/c") == "d/c"
    assert path_below("/", "/a") == "a" and path_below("/a", "/a") == "" and path_below("/a/b", "/a") is None


def test_a_work_tree_and_temporary_folder_behind_links(repo, tmp_path, monkeypatch):
    """As /tmp and /var are on macOS."""
    (tmp_path / "var").symlink_to(tmp_path)
    monkeypatch.setenv("TMPDIR", str(tmp_path / "var"))
    linked = Repo(tmp_path / "var/work")
    linked.write("../outside", "old\n")
    session = linked.snaps.pre("S")
    inside, outside = session.backup_all([linked.path / "a", tmp_path / "var/outside"])
    assert "backups" in repo.git("for-each-ref", "refs/snapshots")
    linked.sh("echo new >a; echo new >../outside")
    for backup in (inside, outside):
        linked.snap("rewind", backup.id, "--yes")
    assert (repo.read("a"), repo.read("../outside")) == ("a\n", "old\n")
    linked.snap("push", "--yes")
    repo.assert_healthy()
