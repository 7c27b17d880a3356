"""A program that only a git folder in the work tree names is not run."""

import pytest

from tests.inner.nesting import git_folders
from tests.inner.test_inside import changed
from tests.restore.restoring import rewind, undo
from tests.steps.agent import Agent
from tests.support import Repo, needs_lfs

pytestmark = pytest.mark.slow

SECRET = "echo 'secret* filter=rot' >.gitattributes; echo plain >secret; git add -A; git commit -qm rules"


@pytest.fixture
def marker(tmp_path):
    return tmp_path / "marker"


def rot(marker, options=""):
    """The commands that configure a filter which leaves the marker."""
    program = f"touch {marker}; tr a-z n-za-m"
    return "".join(f"git config {options} filter.rot.{way} '{program}';" for way in ("clean", "smudge"))


def with_secret(repo, root, marker, options=""):
    repo.sh(f"{rot(marker, options)} git config filter.rot.required true; {SECRET}", cwd=root)


@pytest.mark.parametrize("included", [False, True])
def test_its_files_are_recorded_and_restored_byte_for_byte(repo, marker, included):
    repo.sh("git -C nest config include.path more" if included else "true")
    with_secret(repo, "nest", marker, "-f .git/more" if included else "")
    repo.sh(f"touch -d 2020-01-01 secret; git status -s; rm {marker}", cwd="nest")
    files, folders, agent = repo.files(), git_folders(repo), Agent(repo)
    agent.prompt()
    assert changed(agent.session.report()) == []
    agent.shell("echo other >nest/secret; echo new >nest/secret2")
    agent.stop()
    assert changed(agent.session.report()) == ["nest/secret", "nest/secret2"]
    agent.undo()
    assert (repo.files(), git_folders(repo)) == (files, folders)
    repo.turn(agent.session.name, "rm -rf nest")
    undo(repo)
    assert repo.files() == files
    assert not marker.exists()
    assert sum("snap.trust" in warning for warning in agent.warnings) == 1


def test_no_other_setting_starts_a_program(repo, marker):
    source, program = repo.path.parent / "library", repo.path.parent / "program"
    program.write_text(f"#!/bin/sh\ntouch {marker}\nexit 1\n")
    program.chmod(0o755)
    repo.sh(f"git -C {source} config uploadpack.allowFilter true")
    repo.sh(f"git clone -q --filter=blob:none --sparse file://{source} odd")
    repo.sh("git add odd; git commit -qm odd")
    repo.write("odd/.gitattributes", "* diff=x filter=x\n")
    repo.write("odd/.git/hooks/post-index-change", program.read_text())
    (repo.path / "odd/.git/hooks/post-index-change").chmod(0o755)
    for key in ("core.fsmonitor", "remote.origin.uploadpack", "diff.x.textconv", "filter.x.process"):
        repo.git("config", key, str(program), cwd="odd")
    session = repo.snaps.pre("S")
    repo.turn("S", "echo z >odd/a; echo 1 >odd/new")
    assert changed(session.report()) == ["odd/a", "odd/new"]
    for target in ("odd", "odd/a:1", "odd/b", "odd/d"):
        repo.snap("why", target, code=None)
    rewind(repo)
    assert (repo.read("odd/a"), marker.exists()) == ("a\n", False)


@pytest.mark.parametrize("voucher", ["submodule", "global", "outer", "snap.trust"])
def test_a_filter_that_the_user_stands_behind_is_run(repo, marker, voucher):
    root = "sub" if voucher == "submodule" else "nest"
    with_secret(repo, root, marker, "--global" if voucher == "global" else "")
    if voucher == "outer":
        repo.sh(rot(marker))
    if voucher == "snap.trust":
        repo.sh(repo.snap("pre", "first").err.partition("to run it: ")[2])
        repo.snap("post")
    repo.snaps.pre("S")
    repo.turn("S", f"echo other >{root}/secret")
    assert "+bgure" in repo.snap("diff").out
    undo(repo)
    assert repo.read(f"{root}/secret") == "plain\n"


def test_a_repository_cannot_vouch_for_itself_nor_inherit_trust(repo, marker):
    with_secret(repo, "sub/deep", marker)
    repo.sh(f"git config snap.trust $PWD/sub; cd sub/deep; git config snap.trust $PWD; rm {marker}")
    repo.write("sub/deep/secret", "other\n")
    repo.snaps.pre("S")
    assert not marker.exists()


def test_a_workspaces_repositories_are_not_trusted_either(tmp_path, marker):
    with_secret(Repo.create(tmp_path / "projects/api"), "", marker)
    marker.unlink()
    above = Repo(tmp_path / "projects")
    agent = Agent(above)
    agent.prompt()
    agent.shell("echo other >api/secret")
    agent.stop()
    agent.undo()
    assert (above.read("api/secret"), marker.exists()) == ("plain\n", False)


@pytest.mark.parametrize("edit", ["true", "rm -rf nest/.git"])
def test_what_has_not_been_through_its_filter_is_not_pushed(repo, marker, edit):
    with_secret(repo, "nest", marker)
    repo.snaps.pre("S")
    repo.turn("S", f"echo unencrypted | tee nest/secret >nest/secret2; echo sent >nest/a; {edit}")
    assert "filter was not run" in repo.snap("push", "--recurse-submodules", "--yes").out
    sent = Repo(repo.path.parent / "origin.git").git("cat-file", "--batch", "--batch-all-objects")
    assert "sent\n" in sent and "unencrypted" not in sent


@needs_lfs
@pytest.mark.parametrize("extended", [False, True])
def test_the_users_lfs_runs_but_not_a_program_that_it_would_take_from_there(repo, marker, extended):
    repo.sh(
        "git lfs install --skip-repo; cd nest; git lfs track big; seq 9 >big; git add -A; git commit -qm big"
    )
    if extended:
        repo.git("config", "lfs.extension.x.clean", f"touch {marker}", cwd="nest")
    files = repo.files()
    repo.snaps.pre("S")
    repo.turn("S", "echo other >nest/big")
    assert ("+oid sha256" in repo.snap("diff").out) != extended
    undo(repo)
    assert (repo.files(), marker.exists()) == (files, False)


@pytest.mark.parametrize("kind", ["own", pytest.param("lfs", marks=[needs_lfs, pytest.mark.slow])])
def test_a_filter_that_went_with_its_git_folder_is_named_and_does_not_stop_the_undo(repo, marker, kind):
    if kind == "own":
        with_secret(repo, "sub", marker)
    else:
        repo.sh("git lfs install --skip-repo; cd sub; git lfs track secret; seq 9 >secret")
        repo.sh("git add -A; git commit -qm big", cwd="sub")
    session = repo.snaps.pre("S")
    repo.turn("S", "rm -rf sub .git/modules")
    assert any("sub/secret" in line and "git folder" in line for line in session.plan_undo().warnings)
    undo(repo)
    assert (repo.read("sub/a"), repo.exists("sub/secret")) == ("a\n", True)


@needs_lfs
def test_an_lfs_file_that_was_never_downloaded_comes_back_as_its_pointer(repo):
    repo.sh("git lfs install --skip-repo; cd nest; git lfs track big; seq 9 >big; git add -A")
    repo.sh("git commit -qm big; git cat-file blob :big >big; git add big; rm -rf .git/lfs", cwd="nest")
    files = repo.files()
    repo.snaps.pre("S")
    repo.turn("S", "rm nest/big")
    undo(repo)
    assert repo.files() == files
