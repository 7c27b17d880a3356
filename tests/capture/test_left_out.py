"""What no snapshot may hold: git folders, a home folder's untracked files, and staged skipped content."""

import pytest

from gitsnap.capture.ignoring import shareable
from gitsnap.store.lookup import named_session
from gitsnap.store.records import Detail
from gitsnap.system.reading import TEMPORARY_NAME
from tests.support import Repo

MARK = "marked-content"


def skipped(snapshot):
    return {skip.path: skip.reason for skip in snapshot.skipped}


def detail_of(repo, snapshot):
    with repo.opened() as opened:
        return named_session(opened, snapshot.session).snapshot(snapshot.id).part(Detail)


def shareable_of(repo, *paths):
    with repo.opened() as opened:
        return shareable(opened, set(paths))


def recorded(repo):
    """The content of every object that the sessions reach and the branches do not."""
    listing = "git rev-list --objects --no-object-names --glob=refs/snapshots --not --branches"
    return repo.sh(f"{listing} | git cat-file --batch")


@pytest.mark.parametrize("then", ["true", "git add -A", "git add -N .", "git add -A; rm -r d/bare"])
def test_a_bare_repository_is_one_skipped_folder(repo, session, then):
    repo.sh(f"git init -q --bare d/bare; echo {MARK} > d/bare/description; mkfifo d/bare/pipe; {then}")
    repo.write("d/new", "x")
    snapshot = session.checkpoint()
    assert skipped(snapshot) == {"d/bare/": "git folder"}
    assert repo.paths_in(snapshot.object) == ["a", "b", "d/c", "d/new"]
    assert MARK not in recorded(repo)


def test_a_committed_git_folder_keeps_heads_entries(repo, session):
    repo.sh("git init -q --bare fixture")
    repo.commit("a fixture")
    repo.sh(f"echo {MARK} >> fixture/description; rm fixture/config")
    snapshot = session.checkpoint()
    assert skipped(snapshot) == {"fixture/": "git folder"}
    assert repo.git("diff", "HEAD", snapshot.object) == ""


def test_the_repositorys_own_git_folder_counts_by_its_location(repo):
    repo.sh("git init -q --separate-git-dir=inside; rm inside/HEAD; ln -s refs/heads/main inside/HEAD")
    repo.sh("git pack-refs --all")  # so that HEAD leads to no file, and the folder looks like any other
    snapshot = repo.snaps.pre("S").show("pre")
    assert skipped(snapshot) == {"inside/": "git folder"}
    assert repo.paths_in(snapshot.object) == ["a", "b", "d/c"]
    assert shareable_of(repo, "a", "inside/config") == {"a"}


def test_a_plain_folders_own_store_is_skipped(tmp_path, monkeypatch):
    folder = Repo(tmp_path / "plain")
    folder.write("f", "x")
    monkeypatch.setenv("GIT_SNAP_DIR", str(folder.path / "data"))
    session = folder.snaps.pre("S")
    assert skipped(session.show("pre")) == {"data/": "git folder"}
    assert not session.checkpoint().created


def test_no_digest_or_state_comes_from_a_git_folder(repo, session):
    repo.sh("git init -q --bare .aiwg/bare; echo x > .aiwg/plan; ln -s .aiwg/bare/config go.mod")
    repo.sh("echo 1 > .aiwg/bare/state; git config snap.stateFile .aiwg/bare/state")
    repo.sh("git config snap.keyFile go.mod; git config --add snap.keyFile '.aiwg/**/HEAD'")
    snapshot = session.checkpoint()
    assert [file.path for file in (*snapshot.key_files, *snapshot.aiwg.files)] == [".aiwg/plan"]
    assert snapshot.aiwg.ralph_state is None


@pytest.mark.parametrize("home", ["", "d"])
def test_at_or_above_home_only_tracked_files_are_recorded(repo, monkeypatch, home):
    monkeypatch.setenv("HOME", str(repo.path / home))
    repo.sh(f"mkdir .aiwg; echo {MARK} | tee unlisted .aiwg/unlisted CLAUDE.md; mkfifo unlisted-pipe")
    repo.sh("echo edited > a; echo x > go.mod; git add go.mod")
    session = repo.snaps.pre("S")
    pre = session.show("pre")
    assert repo.git("diff", "--name-only", "HEAD", pre.object) == "a\ngo.mod"
    assert [file.path for file in pre.key_files] == ["go.mod"]
    later = session.checkpoint(message="later")
    assert "only files that git tracks" in pre.warnings[0] and later.warnings == ()
    assert session.post().warnings == pre.warnings and detail_of(repo, later).tracked_only
    assert "unlisted" not in recorded(repo) and not repo.has_blob(f"{MARK}\n")
    assert shareable_of(repo, "a", "unlisted") == {"a"}


def test_a_plain_home_folder_records_no_files_and_claims_no_folder_below(tmp_path):
    home, project = Repo(tmp_path / "home"), Repo(tmp_path / "home/project")
    project.write("f", "1")
    session = home.snaps.pre("H")
    assert "hold no files" in session.show("pre").warnings[0]
    below = project.snaps.pre("P")
    project.write("f", "2")
    assert (session.post().files, below.post().files_modified) == ((), ("f",))


@pytest.mark.parametrize("then", ["true", "rm $F", "echo small > $F"])
@pytest.mark.parametrize(
    ("path", "setting"),
    [("a", "exclude a"), ("new", "exclude new"), ("a", "maxFileSize 14"), ("d/.env", "keepCount 9")],
)
def test_a_skipped_files_staged_version_is_withheld(repo, snaps, path, setting, then):
    repo.sh(f"F={path}; git config snap.{setting}; echo {MARK} > $F; echo fine > b; git add -A; {then}")
    snapshot = snaps.pre("S").show("pre")
    assert repo.git("diff", "--name-only", "HEAD", f"{snapshot.object}^2") == "b"
    assert detail_of(repo, snapshot).withheld == (path,) and MARK not in recorded(repo)
    assert path in skipped(snapshot) or f"staged version of {path}" in snapshot.warnings[0]


def test_a_secret_like_file_is_recorded_once_it_is_committed(repo, session):
    repo.sh(f"echo {MARK} > .env; git add -N .env")
    assert skipped(session.checkpoint()) == {".env": "secret-like name"}
    repo.sh("git commit -qam shared; echo edited > .env; git add .env")
    assert repo.git("show", f"{session.checkpoint().object}^2:.env") == "edited"


def test_a_work_tree_that_is_its_own_git_folder_records_tracked_files_only(repo):
    bare = Repo(repo.path.parent / "origin.git")
    bare.snap("pre", "S", env={"GIT_DIR": ".", "GIT_WORK_TREE": "."})
    assert bare.paths_in("snapshots/S/pre") == []


def test_measuring_staged_files_downloads_nothing_into_a_partial_clone(repo):
    repo.sh("echo newer > d/c; git commit -qam newer; git push -q")
    repo.git("-C", "../origin.git", "config", "uploadpack.allowFilter", "true")
    clone = repo.clone(
        "partial", "--filter=blob:none", "--sparse", source=f"file://{repo.path.parent}/origin.git"
    )
    clone.git("reset", "--soft", "HEAD~")
    packs = sorted(clone.git_path("objects/pack").iterdir())
    assert clone.snaps.pre("S").show("pre").git.staged == ("d/c",)
    assert sorted(clone.git_path("objects/pack").iterdir()) == packs


def test_the_staged_tree_follows_the_settings_while_the_index_rests(repo, session):
    repo.sh("echo staged > a; git add a")
    for pattern, expected in (("none", "staged"), ("a", "a"), ("none", "staged")):
        repo.git("config", "snap.exclude", pattern)
        commit = session.checkpoint().object
        assert repo.git("show", f"{commit}^2:a") == repo.git("show", f"{commit}:a") == expected


@pytest.mark.parametrize("setting", ["exclude a", "maxFileSize 14"])
def test_a_skipped_files_conflict_stages_are_withheld(repo, snaps, setting):
    repo.sh(f"git switch -qc side; echo {MARK} > a; echo s > b; git commit -qam side; git switch -q main")
    repo.sh("echo m | tee a b; git commit -qam main; git merge side || true; git branch -D side")
    repo.sh(f"echo m | tee a b; git config snap.{setting}")
    detail = detail_of(repo, snaps.pre("S").show("pre"))
    assert ({stage.path for stage in detail.conflicts}, detail.withheld) == ({"b"}, ("a",))
    assert MARK not in recorded(repo)


def test_a_link_to_a_git_folder_is_recorded_as_a_link(repo, session):
    repo.sh("rm -r d; ln -s ../origin.git d")
    snapshot = session.checkpoint()
    assert (repo.paths_in(snapshot.object), snapshot.skipped) == (["a", "b", "d"], ())


def test_a_restores_temporary_file_is_skipped(repo, session):
    repo.write(f"d/{TEMPORARY_NAME}", MARK)
    assert skipped(session.checkpoint()) == {f"d/{TEMPORARY_NAME}": "temporary file"}
