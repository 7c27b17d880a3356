import os
import zlib

import pytest

from tests.restore.restoring import not_covered, rewind
from tests.support import Repo, needs_permissions, refusal


def loose(repo, content):
    oid = repo.git("hash-object", "--stdin", stdin=content)
    return repo.path / ".git/objects" / oid[:2] / oid[2:]


def test_it_shows_its_plan_asks_and_says_how_to_take_it_back(repo, session):
    start = repo.files()
    repo.sh("echo x > a; rm b; mkdir n; echo n > n/new")
    changed = repo.files()
    plan = repo.snap("rewind", "pre", "--dry-run", "--json").json
    assert (plan["written"], plan["deleted"]) == (["a", "b"], ["n/new"])
    refused = repo.snap("rewind", "pre", code=1)
    assert "delete  n/new" in refused.out and "--yes" in refused.err and repo.files() == changed
    way_back = repo.snap("rewind", "pre", "--yes").out.splitlines()[-1]
    assert repo.files() == start and not repo.exists("n")
    repo.sh(f"{way_back} --yes")
    assert repo.files() == changed
    repo.assert_healthy()


def test_a_folder_that_became_ignored_survives(repo, session):
    repo.sh("echo data/ > .gitignore; mkdir data; echo precious > data/x")
    rewind(repo)
    assert repo.read("data/x") == "precious\n" and not repo.exists(".gitignore")


@pytest.mark.parametrize("rules", [".gitignore", ".git/info/exclude"])
def test_a_file_that_was_ignored_then_is_not_deleted(repo, snaps, rules):
    repo.sh(f"echo data > {rules}; echo precious > data; sleep 0.05")
    snaps.pre("S")
    repo.sh(f"rm {rules}")
    assert not_covered(rewind(repo)) == {"data"} and repo.exists("data")


def test_a_moved_folder_goes_back(repo, session):
    start = repo.files()
    repo.sh("mv d e")
    rewind(repo)
    assert repo.files() == start


def test_oversized_files_stay_and_are_listed(repo, snaps):
    repo.sh("git config snap.maxFileSize 100; seq 100 > before; seq 100 > shrinks")
    snaps.pre("S")
    repo.sh("seq 100 > after; seq 100 > a; echo small > shrinks")
    plan = rewind(repo)
    assert not_covered(plan) == {"before", "after", "shrinks"} and plan.deleted == ()
    assert repo.read("a") == "a\n"  # it could be saved, so it could be put back
    snaps.apply(snaps.session().plan_undo())
    assert repo.read("a") == repo.read("after")


@pytest.mark.parametrize("fault", ["missing", "wrong"])
@pytest.mark.parametrize("content", ["dirty\n", "b\n"])
def test_a_bad_blob_stops_it_before_any_write(repo, snaps, fault, content):
    repo.write("a", "dirty\n")
    snaps.pre("S")
    repo.sh("echo 1 > a; echo 2 > b; echo 3 > new")
    before, path = repo.files(), loose(repo, content)
    path.unlink()
    if fault == "wrong":
        path.write_bytes(zlib.compress(b"blob 4\0evil"))
    assert "blob" in repo.snap("rewind", "pre", "--yes", code=1).err
    assert repo.files() == before


@needs_permissions
def test_if_the_safety_copy_cannot_be_written_no_file_changes(repo, session):
    session.backup("../elsewhere")
    repo.sh("echo x > a; chmod -R a-w .git/gitsnap/private.git")
    assert "Permission denied" in repo.snap("rewind", "pre", "--yes", code=1, ordinary_user=True).err
    assert repo.read("a") == "x\n"
    repo.sh("chmod -R u+w .git")


def test_head_and_the_index_stay(repo, session):
    repo.sh("echo 1 > a; git commit -qam later; echo 2 > b; git add b")
    before = repo.users_state()
    assert "HEAD has moved" in repo.snap("rewind", "pre", "--yes").out
    assert (repo.users_state(), repo.read("a"), repo.read("b")) == (before, "a\n", "b\n")


def test_staged_content_comes_back_only_on_request_and_can_be_undone(repo, snaps):
    repo.sh("echo staged > a; git add a; echo unstaged > a; echo i > i; git add -N i")
    status, session = repo.git("status", "--porcelain=v2"), snaps.pre("S")
    repo.sh("git reset -q --hard; echo other > b; git add b")
    later = repo.git("status", "--porcelain=v2")
    assert rewind(repo, index=True).staged == ("a", "b", "i")
    assert repo.git("status", "--porcelain=v2") == status
    snaps.apply(session.plan_undo())
    assert repo.git("status", "--porcelain=v2") == later


def test_conflict_stages_come_back_with_the_index(repo, snaps):
    repo.sh("git switch -qc side; echo side > a; git commit -qam side; git switch -q main")
    repo.sh("echo main > a; git commit -qam main; git merge side || true")
    stages = repo.git("ls-files", "--stage")
    snaps.pre("S")
    repo.sh("echo badly > a; git add a")
    rewind(repo, index=True)
    assert repo.git("ls-files", "--stage") == stages


def test_paths_narrow_it_and_are_literal(repo, session):
    repo.sh("echo 1 > a; echo 2 > d/c; echo 3 > d/new; echo 4 > '*'")
    repo.snap("rewind", "pre", "--yes", "--", ".", cwd="d")
    assert (repo.read("a"), repo.read("d/c"), repo.exists("d/new")) == ("1\n", "d/c\n", False)
    assert rewind(repo, paths=["*"]).deleted == ("*",) and repo.read("a") == "1\n"
    refusal("bad-path", session.plan_rewind, "pre", paths=["?"])
    assert session.plan_rewind("pre", paths=["b"]).written == ()


def test_nothing_is_written_through_a_symlink(repo, session):
    repo.sh("mkdir ../outside; echo theirs > ../outside/c; rm -r d; ln -s ../outside d")
    assert not_covered(rewind(repo, paths=["d/c"])) == {"d/c"}
    rewind(repo)
    assert (repo.read("../outside/c"), repo.read("d/c")) == ("theirs\n", "d/c\n")
    assert not (repo.path / "d").is_symlink()


def test_a_folder_with_ignored_files_is_not_replaced(repo, session):
    repo.sh("echo '*.o' > .git/info/exclude; rm a; mkdir a; echo x > a/kept.o; echo y > a/new")
    assert not_covered(rewind(repo)) == {"a"} and repo.exists("a/kept.o")


@pytest.mark.parametrize("name", ["..", ".git", ".GiT", "/tmp"])
def test_a_snapshot_with_a_hostile_path_is_refused(repo, session, name):
    from gitsnap.store.lookup import named_session
    from gitsnap.store.records import SnapshotPart
    from gitsnap.store.write import writing

    with repo.opened() as opened, writing(named_session(opened, "S")) as write:
        objects, pre = opened.shared.objects, write.session.snapshot(write.header.pre)
        inner = objects.add_tree({b"planted": (0o100644, objects.add_blob(b"x").encode())})
        tree = objects.add_tree({name.encode(): (0o40000, inner.encode())})
        write.add("log", pre.stamp, pre.part(SnapshotPart)._replace(tree=tree))
    before = repo.files()
    refusal("unsafe-path", session.plan_rewind, "pre")
    assert repo.files() == before


@pytest.mark.parametrize(
    "content", [b"one\r\ntwo\nthree\r\n", bytes(range(256)), b"caf\xe9\n", b"only\nlf\n", b""]
)
@pytest.mark.parametrize("attributes", ["* text=auto", "* text eol=crlf", "* filter=lossy"])
@pytest.mark.parametrize("staged", [False, True])
def test_bytes_and_permissions_come_back_exactly(repo, snaps, content, attributes, staged):
    repo.sh(f"git config filter.lossy.clean 'head -c 3'; echo 'a {attributes[2:]}' > .gitattributes")
    repo.write("a", content)
    repo.sh("chmod 640 a" + "; git add a" * staged)
    snaps.pre("S")
    repo.sh("rm a; echo other > a")
    rewind(repo)
    assert repo.files()["a"] == (0o640, content)


def test_a_clean_file_is_written_as_a_checkout_would(repo, snaps):
    repo.sh(
        "echo 'a text eol=crlf' > .gitattributes; chmod +x b; git add -A; git commit -qm crlf; "
        "rm a; git checkout -q a"
    )
    start = repo.files()
    snaps.pre("S")
    repo.sh("echo x > a; rm b .gitattributes")
    rewind(repo)
    assert repo.files() == start and start["a"][1] == b"a\r\n"


def test_an_unchanged_file_keeps_its_inode_and_mtime(repo, snaps):
    repo.write("dirty", "x")
    snaps.pre("S")
    repo.write("a", "x")
    before = [os.stat(repo.path / name) for name in ("b", "dirty")]
    rewind(repo)
    after = [os.stat(repo.path / name) for name in ("b", "dirty")]
    assert [(s.st_ino, s.st_mtime_ns) for s in before] == [(s.st_ino, s.st_mtime_ns) for s in after]


def test_a_backup_of_a_file_that_did_not_exist_removes_it(repo, session):
    backup = session.backup("new")
    repo.write("new", "x")
    assert rewind(repo, backup.id).deleted == ("new",) and not repo.exists("new")


@pytest.mark.parametrize("name", [".env", "../outside"])
def test_a_private_file_goes_back_and_stays_private(repo, snaps, session, name):
    repo.write(name, "old secret\n")
    backup = session.backup(name)
    repo.write(name, "new secret\n")
    rewind(repo, backup.id)
    assert repo.read(name) == "old secret\n"
    snaps.apply(session.plan_undo())
    assert repo.read(name) == "new secret\n"
    assert not repo.has_blob("old secret\n") and not repo.has_blob("new secret\n")


def test_the_last_backups_go_back_together(repo, session):
    for name, content in (("b", "1"), ("a", "2"), ("a", "3"), ("d/c", "4")):
        session.backup(name)
        repo.write(name, content)
    rewind(repo, None, last=3)
    assert (repo.read("a"), repo.read("b"), repo.read("d/c")) == ("a\n", "1", "d/c\n")


def test_an_edit_that_git_status_misses_is_saved_all_the_same(repo, snaps):
    repo.sh("echo 1 > a")
    session = snaps.pre("S")
    repo.sh(
        "git config core.trustctime false; git config core.checkStat minimal; echo 2 > a; "
        "touch -d '1 hour ago' a"
    )
    repo.sh("git commit -qam two; cp -p a ../time; echo 3 > a; touch -r ../time a")
    assert repo.git("status", "--porcelain") == ""
    rewind(repo)
    snaps.apply(session.plan_undo())
    assert repo.read("a") == "3\n"


def test_a_stale_plan_is_refused(repo, snaps, session):
    repo.write("a", "1")
    plan = session.plan_rewind("pre")
    repo.write("a", "2")
    refusal("stale-plan", snaps.apply, plan)
    assert repo.read("a") == "2"


def test_another_work_trees_snapshot_needs_a_flag(repo, snaps):
    repo.sh("echo here > a; git worktree add -q ../linked")
    snaps.pre("S")
    linked = Repo(repo.path.parent / "linked")
    assert "--other-worktree" in linked.snap("rewind", "S/pre", "--yes", code=1).err
    linked.snap("rewind", "S/pre", "--yes", "--other-worktree")
    assert linked.read("a") == "here\n"
    linked.snap("undo", "--yes")
    assert linked.read("a") == "a\n"


def test_with_two_open_sessions_it_asks_which(repo, snaps, session):
    snaps.pre("T")
    for command in (["rewind", "pre"], ["undo"]):
        assert "2 sessions are open in this work tree: T, S" in repo.snap(*command, "--yes", code=1).err
    assert "no file needs to change" in repo.snap("rewind", "pre", "-s", "S").out
