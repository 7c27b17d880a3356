"""The gate judges what the other side lacks, and a copy says what it lacks."""

import shlex

import msgpack
import pytest

from gitsnap.sessions.redaction import shared_test_name
from tests.share.sharing import TOKEN, blob_entry, everything_in, fetch, push, put_on_shelf
from tests.share.test_secrets import armoured, noise

KEY_START = noise(200)


def found(repo):
    return {finding.path for finding in repo.snaps.plan_push().findings}


def test_only_what_is_new_in_a_pushed_file_is_judged(repo):
    files = {
        "prod.tfvars": ('kms_key = "alias/app"\n', 'db_password_prod = "marmalade"\n'),
        "config/database.yml": ("password: postgres\n", "password: >-\n  marmalade\n"),
        "secrets.yml": ("mail: quince\n", "stripe: marmalade\n"),
        ".env": ("MODE=quince\n", "marmalade\n"),
        "code.py": (f"a = '{TOKEN}'\n", f"b = '{TOKEN[:-1]}0'\n"),
        "key.txt": (armoured(body=KEY_START + noise(99)) + "\n", armoured(body=KEY_START + noise(98))),
    }
    for path, (old, _) in files.items():
        repo.write(path, old)
    repo.commit("settings")
    repo.git("push", "-q")
    repo.snaps.pre("S")
    for path, (old, _) in files.items():
        repo.write(path, f"# a comment\n{old}")
    assert found(repo) == set()
    for path, (old, new) in files.items():
        repo.write(path, old + new)
    assert found(repo) == set(files)


def test_an_ignored_file_that_is_only_staged_stays(repo, session, origin):
    repo.sh("echo MARKER > dump.sql; echo more >> a; git add -A; echo dump.sql > .gitignore")
    plan = repo.snaps.plan_push()
    assert (plan.staged_new, found(repo)) == (("dump.sql",), {"dump.sql"})
    for step in plan.advice[:2]:
        command = shlex.split(step.partition(": git ")[2])
        repo.snap(*command[1:], "--yes") if command[0] == "snap" else repo.git(*command)
    assert push(repo) == {"S": "new"}
    assert "MARKER" not in everything_in(origin)


def test_an_ignored_file_that_is_committed_leaves(repo, session):
    repo.sh("echo built > out; echo out > .gitignore; git add -f out")
    session.checkpoint()
    repo.commit("on purpose")
    assert found(repo) == set()


@pytest.mark.parametrize(
    ("name", "shared"),
    [
        ("/home/me/X x/proj/test/a", "..."),
        ('opens "/home/me/X/a.js" twice', 'opens ".../a.js" twice'),
        ("file:///home/me/X/a.test.mjs", ".../a.test.mjs"),
        ("dir=C:\\Users\\X\\a.cs", "dir=.../a.cs"),
        ("ex/p.TestA/X", "ex/p.TestA/..."),
        ('Suite.Login(word: "X")', "Suite.Login(...)"),
        ("login with data set X", "login with data set [...]"),
        *(
            (name, name)
            for name in ("GET /api/users", "Tests/a.py::test_b", "test_a (t.T.test_a)", "a / b / c")
        ),
    ],
)
def test_a_tests_name_loses_paths_and_parameters(name, shared):
    assert shared_test_name(name) == shared_test_name(shared) == shared


@pytest.mark.parametrize(
    ("sign", "by_first_release", "is_home"),
    [
        (".bash_history", False, False),
        (".ssh/config", True, False),
        (".gitconfig", True, True),
        (".dot/gitsnap/clone", True, True),
    ],
)
def test_a_home_is_guessed_only_where_the_record_does_not_say(repo, other, sign, by_first_release, is_home):
    repo.write(sign, "x\n")
    repo.write("diary", "dear\n")
    name, ref = f"{repo.snaps.pre('S').show('pre').id}.msgpack", "refs/snapshots/S/log"
    if by_first_release:
        repo.sh(f"git cat-file blob {ref}:{name} > ../record")
        record = msgpack.unpackb((repo.path.parent / "record").read_bytes())
        del record["tracked_only"]
        put_on_shelf(repo, ref, name, blob_entry(repo, msgpack.packb(record)))
    fetch(other, str(repo.path))
    push(other, "S")
    third = repo.clone("third", "--no-local")
    fetch(third)
    said = third.snap("resume", "S", "--yes").out
    assert (third.exists("diary"), "only tracked ones" in said) == (not is_home, is_home)


@pytest.mark.parametrize("path", ["notes.txt", "a"])
def test_a_push_says_what_an_earlier_one_withheld(repo, session, origin, path):
    repo.write("notes.txt", "text\n")
    session.backup("a")
    session.post()
    repo.git("config", "snap.exclude", path)
    push(repo, "S")
    assert repo.snaps.plan_push(["S"]).sessions[0].detail is None
    repo.git("config", "--unset", "snap.exclude")
    said = repo.snap("push", "S").out
    assert f"withheld: {path};" in said and "git snap push --delete S && git snap push S" in said
    push(repo, "S", delete=True)
    push(repo, "S")
    assert origin.git("for-each-ref", "refs/snapshots") == repo.git("for-each-ref", "refs/snapshots")


def test_the_plan_names_every_new_file_and_those_that_have_gone(repo, session, origin):
    repo.sh("for n in $(seq 20); do echo $n >new$n; done; echo rows >zdump.sql")
    session.checkpoint()
    repo.sh("rm zdump.sql")
    plan = repo.snap("push", "--yes").out
    assert all(f"new{number}," in plan for number in range(1, 21))
    assert "Of these, not in the work tree now (1): zdump.sql\n" in plan


def test_the_plan_names_a_tracked_file_whose_edit_was_taken_back(repo, origin):
    repo.sh("echo a >settings; echo b >same")
    repo.commit("settings")
    repo.git("push", "-q", "origin", "HEAD")
    session = repo.snaps.pre("S")
    repo.sh("echo password=marmalade >settings; chmod +x same")
    session.checkpoint()
    repo.git("checkout", ".")
    assert "Tracked files, as edited at any snapshot (1): settings\n" in repo.snap("push", "--yes").out


def test_the_plan_names_the_files_of_a_commit_that_was_amended_away(repo, origin):
    repo.git("push", "-q", "origin", "HEAD")
    session = repo.snaps.pre("S")
    repo.sh("echo rows >dump.sql; echo code >new.py")
    repo.commit("both")
    session.checkpoint()
    repo.sh("git rm -q dump.sql; git commit -q --amend -m code")
    assert "Files in those commits (2): dump.sql, new.py\n" in repo.snap("push", "--yes").out


def test_the_plan_names_a_file_whose_conflict_holds_a_stashed_version(repo, origin):
    repo.sh("echo a >settings")
    repo.commit("settings")
    repo.sh("echo password=marmalade >settings; git stash -q; echo b >settings")
    repo.commit("upstream")
    repo.git("push", "-q", "origin", "HEAD")
    repo.sh("git stash pop || git checkout -q --ours settings")
    repo.snaps.pre("S")
    assert "Tracked files, as edited at any snapshot (1): settings\n" in repo.snap("push", "--yes").out
