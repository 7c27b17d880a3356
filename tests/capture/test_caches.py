"""A cache may cost time, but never correctness."""

import hashlib
import os
import shutil
import time

import pytest

from gitsnap.capture.scanner import Scanner
from tests.support import refusal

DAMAGE = {"emptied": ": > $F", "cut": "truncate -s -3 $F", "deleted": "rm $F"}


def damage(repo, name, how):
    oid = repo.git("rev-parse", name)
    repo.sh(f"F=.git/objects/{oid[:2]}/{oid[2:]}; chmod u+w $F; {DAMAGE[how]}")


def settled_checkpoint(session):
    time.sleep(0.05)
    return session.checkpoint().object


@pytest.mark.parametrize("how", DAMAGE)
@pytest.mark.parametrize("name", [":d/e/f", ":d/e", "^{tree}", "^2:s", ":crlf"])
def test_a_damaged_object_is_written_again(repo, session, name, how):
    repo.sh("mkdir d/e s; echo precious > d/e/f; echo s > s/s; git add s; echo 'crlf text' > .gitattributes")
    repo.write("crlf", "one\r\n")
    damage(repo, settled_checkpoint(session) + name, how)
    assert repo.git("show", f"{session.checkpoint(message='again').object}:d/e/f") == "precious"
    repo.assert_healthy()


def test_a_damaged_staged_blob_is_written_again_from_its_file(repo, session):
    repo.sh("echo precious > b; git add b")
    damage(repo, ":b", "emptied")
    assert repo.git("show", f"{session.checkpoint().object}:b") == "precious"


def test_a_blob_that_went_with_its_pack_is_written_again(repo, session):
    repo.write("b", "precious\n")
    oid = repo.git("rev-parse", f"{settled_checkpoint(session)}:b")
    repo.sh(f"echo {oid} | git pack-objects -q .git/objects/pack/pack; git prune-packed")
    session.checkpoint()
    repo.sh("rm -f .git/objects/pack/*")
    assert repo.git("show", f"{session.checkpoint(message='again').object}:b") == "precious"


@pytest.fixture(params=["ascii", "latin1"])
def other_locale(request, tmp_path, repo):
    if request.param == "ascii":
        return {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    command = ("localedef", "-i", "en_US", "-f", "ISO-8859-1", str(tmp_path / "latin1"))
    if not shutil.which("localedef") or repo.run(*command).code:
        pytest.skip("needs localedef and its locale sources")
    return {"LOCPATH": str(tmp_path), "LC_ALL": "latin1", "PYTHONUTF8": "0"}


def test_caches_survive_another_locale(repo, other_locale):
    repo.write("ü", "1\n")
    repo.commit("more")
    dirty, clean = "echo x > é; echo 2 > ü", "rm é; echo 1 > ü"
    for script, env in ((dirty, {}), (clean, other_locale), (dirty, other_locale), (clean, other_locale)):
        repo.sh(script)
        commit = repo.snap("checkpoint", "--json", env=env).json["object"]
        assert repo.git("rev-parse", f"{commit}^{{tree}}") == repo.tree_git_would_write()


def test_a_state_file_keeps_a_names_bytes_under_another_locale(repo, other_locale):
    script = "import os; from gitsnap.repo.state import StateFile; pointer = StateFile('..', 'pointer')\n"
    script += "pointer.write(os.fsdecode(b'\\xc3\\xa9')); StateFile('..', 'message').write('\\u2026')\n"
    script += "assert os.fsencode(pointer.text()) == b'\\xc3\\xa9'"
    assert repo.python(script, env=other_locale).err == ""
    assert repo.read("../pointer") == "é"


def test_a_file_changed_within_a_clock_tick_of_the_scan_is_read_again(repo, session, monkeypatch):
    """On a file system with coarse times, a second write can leave the whole signature as it was."""
    repo.write("new", "1")
    path = str(repo.path / "new")
    first, real_lstat = os.lstat(path), os.lstat
    monkeypatch.setattr(time, "time_ns", lambda: first.st_ctime_ns + 1_000_000)
    with repo.opened() as opened:
        Scanner(opened).capture()
        repo.write("new", "2")
        monkeypatch.setattr(
            os, "lstat", lambda name, **how: first if name == path else real_lstat(name, **how)
        )
        tree = Scanner(opened).capture().tree
    assert repo.git("show", f"{tree}:new") == "2"


def test_a_key_file_or_folder_changed_within_a_clock_tick_is_looked_at_again(repo, session, monkeypatch):
    repo.sh("printf 1 > go.mod; touch d")
    first = {str(repo.path / name): os.lstat(repo.path / name) for name in ("go.mod", "d")}
    real_stat, real_lstat = os.stat, os.lstat
    monkeypatch.setattr(time, "time_ns", lambda: min(info.st_ctime_ns for info in first.values()))
    with repo.opened() as opened:
        Scanner(opened).capture()
        repo.sh("printf 2 > go.mod; mkfifo d/pipe")
        monkeypatch.setattr(os, "stat", lambda name, **how: first.get(name) or real_stat(name, **how))
        monkeypatch.setattr(os, "lstat", lambda name, **how: first.get(name) or real_lstat(name, **how))
        detail = Scanner(opened).capture().detail
    assert detail.key_files[0].sha256 == hashlib.sha256(b"2").hexdigest()
    assert [skip.path for skip in detail.skipped] == ["d/pipe"]


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ("git config snap.maxFileSize 2", None),
        ("git config core.autocrlf true", "one\n"),
        ("git config filter.up.clean 'tr a-z A-Z'; echo 'new filter=up' > .git/info/attributes", "ONE\n"),
    ],
)
def test_a_cached_file_follows_new_settings(repo, session, change, expected):
    repo.write("new", "one\r\n" if "autocrlf" in change else "one\n")
    settled_checkpoint(session)
    repo.sh(change)
    assert (repo.run("git", "show", f"{session.checkpoint().object}:new").out or None) == expected


def test_the_copy_of_the_index_is_as_racy_as_the_index(repo, session):
    repo.sh("git config core.trustCtime false; echo 1 > a; touch -t 202001010000 a; git commit -qam one")
    repo.sh("echo 2 > a; touch -t 202001010000 a .git/index")
    assert repo.git("show", f"{session.checkpoint().object}:a") == "2"


def test_a_blob_is_checked_against_its_hash(repo):
    one, other = (repo.git("hash-object", "-w", "--stdin", stdin=text) for text in ("one", "other"))
    repo.sh(f"cd .git/objects; cp -f {other[:2]}/{other[2:]} {one[:2]}/{one[2:]}")
    with repo.opened() as opened:
        refusal("damaged", opened.shared.objects.blob, one)


@pytest.mark.parametrize("link", ["ln", "ln -s"])
def test_a_cache_is_not_written_through_a_link(repo, session, link):
    cache, other = repo.git_path("gitsnap/files.cache"), repo.path.parent / "elsewhere"
    repo.sh(f"echo theirs > {other}; {link} -f {other} {cache}; echo 1 > b")
    assert repo.git("show", f"{session.checkpoint().object}:b") == "1"
    assert other.read_text() == "theirs\n"
