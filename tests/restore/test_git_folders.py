"""No restore writes in a git folder, deletes from one, or makes one."""

import pytest

from gitsnap.restore.restoration import Restoration
from tests.restore.restoring import by_tool, not_covered, record_everything, rewind, undo
from tests.support import Repo, refusal

BARE = "git init -q --bare --template= x.git; git push -q ./x.git main"
MORE = "git commit -qm more --allow-empty; git push -q ./x.git main"


@pytest.mark.parametrize("later", [MORE, "rm -r x.git", "rm x.git/HEAD"])
def test_a_snapshot_that_holds_a_git_folder_leaves_it_as_it_is(repo, snaps, later):
    repo.sh(BARE)
    snaps.pre("S")
    record_everything(repo)
    repo.sh(later)
    expected = repo.files()
    repo.write("a", "edited\n")
    assert not_covered(rewind(repo)) == {"x.git/"}
    assert repo.files() == expected


def test_no_part_of_a_deleted_git_folder_comes_back(repo, snaps):
    repo.sh(BARE)
    snaps.pre("S")
    record_everything(repo)
    repo.sh("rm -r x.git")
    assert not_covered(rewind(repo, paths=["x.git/config"])) == {"x.git/"} and not repo.exists("x.git")


def test_a_turn_that_holds_a_git_folder_is_undone_around_it(repo, session):
    repo.sh(BARE)
    repo.turn("S", lambda: (record_everything(repo), repo.sh(f"{MORE}; echo edited > a")))
    record_everything(repo)
    repo.sh(MORE)
    assert undo(repo).written == ("a",)
    assert repo.git("-C", "x.git", "rev-parse", "main") == repo.git("rev-parse", "HEAD")


def test_the_repositorys_own_folder_is_known_by_its_place(tmp_path, monkeypatch):
    repo = Repo.create(tmp_path / "work", "--separate-git-dir", str(tmp_path / "work/store"))
    backup = repo.snaps.pre("S").backup("store/description")
    repo.write("store/description", "changed\n")
    monkeypatch.setattr("gitsnap.restore.git_folders.is_git_folder", lambda folder: False)
    assert not_covered(rewind(repo, backup.id)) == {"store/"}


@pytest.mark.parametrize("path", [".git/config", "x.git/config", "../origin.git/config", "d/.git"])
def test_a_backup_is_not_written_into_a_git_folder(repo, session, path):
    repo.sh(BARE)
    backup = session.backup(path)
    repo.sh(f"echo '# later' >> {path}")
    assert [item.reason for item in rewind(repo, backup.id).not_covered] == ["git folder"]
    assert repo.read(path).endswith("# later\n")


def test_an_edit_tools_write_in_a_git_folder_stays(repo, session):
    repo.sh(BARE)
    repo.turn("S", lambda: by_tool(repo, "x.git/description", "new\n"))
    undo(repo)
    assert repo.read("x.git/description") == "new\n"


@pytest.mark.parametrize("head", ["echo 'ref: refs/heads/main' > x/HEAD", "ln -s refs/heads/main x/HEAD"])
def test_backups_do_not_add_up_to_a_git_folder(repo, session, head):
    repo.sh(f"mkdir x; {head}; echo > x/config")
    session.backup_all(["x/HEAD", "x/config"])
    repo.sh("rm -r x")
    assert not_covered(rewind(repo, None, last=2)) == {"x/"} and not repo.exists("x")


@pytest.mark.parametrize(("recorded", "present"), [("HEAD", "config"), ("config", "HEAD")])
def test_a_git_folder_is_not_completed(repo, session, recorded, present):
    repo.write(f"x/{recorded}", "ref: refs/heads/main\n")
    backup = session.backup(f"x/{recorded}")
    repo.sh(f"mv x/{recorded} x/{present}")
    assert not_covered(rewind(repo, backup.id)) == {"x/"}


def test_a_link_to_a_git_folder_is_only_a_link(repo, session):
    repo.sh("ln -s ../origin.git link")
    assert rewind(repo).deleted == ("link",)


def test_a_planner_cannot_get_round_the_guard(repo, session, monkeypatch):
    backup = session.backup(".git/config")
    repo.git("config", "later.key", "kept")
    monkeypatch.setattr(Restoration, "in_git_folder", lambda work, path: False)
    assert "is a git folder" in refusal("interrupted", rewind, repo, backup.id).message
    assert repo.git("config", "later.key") == "kept"
