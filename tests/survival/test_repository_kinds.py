"""The whole journey in each kind of repository."""

import pytest

from tests.support import BRIEF, Repo, git_version, needs_lfs

needs_reftable = pytest.mark.skipif(git_version() < (2, 45), reason="reftable needs git 2.45")

# name: (options of init, options of clone, a script to run in each clone)
KINDS = {
    "plain": ("", "", ""),
    "index v4": ("", "", "git config index.version 4; git update-index --index-version 4"),
    "split index": ("", "", "git config core.splitIndex true; git update-index --split-index"),
    "sparse checkout": ("", "", "git sparse-checkout init --cone; git sparse-checkout set d"),
    "sparse index": ("", "", "git sparse-checkout init --cone --sparse-index; git sparse-checkout set d"),
    "sha256": ("--object-format=sha256", "", ""),
    "reftable": ("--ref-format=reftable", "--ref-format=reftable", ""),
    "shallow clone": ("", "--depth=1", ""),
    "partial clone": ("", "--filter=blob:none", ""),
    "linked worktree": ("", "", "git worktree add -q --force $PWD-linked main"),
    "alternates": ("", "--reference=../origin.git", ""),
    "lfs": ("", "", "git lfs install --local; git lfs track a; git add .gitattributes"),
    "autocrlf": ("", "-c core.autocrlf=true", ""),
}
MARKS = {"reftable": needs_reftable, "lfs": needs_lfs}


def make_clone(seed, name, options, script):
    clone = seed.clone(name, *options.split(), source=f"file://{seed.path.parent}/origin.git")
    clone.sh(script)
    return Repo(f"{clone.path}-linked") if "worktree" in script else clone


@pytest.mark.parametrize("kind", [pytest.param(kind, marks=MARKS.get(kind, ())) for kind in KINDS])
@pytest.mark.slow
def test_the_whole_journey(tmp_path, kind):
    init, options, script = KINDS[kind]
    seed = Repo.create(tmp_path / "seed", *init.split())
    seed.write("outside/the/cone", "x\n")
    seed.commit("second")
    seed.sh(f"git init -q --bare {init} ../origin.git; git push -q ../origin.git main")
    seed.sh("git config uploadpack.allowFilter true", cwd="../origin.git")
    here = make_clone(seed, "here", options, script)
    snaps, start, state = here.snaps, here.files(), here.users_state()

    session = snaps.pre("S")
    backup = session.backup("a")
    assert here.users_state() == state
    here.sh("echo edited > a; echo staged > d/c; git add d/c; rm b; echo new > d/new")
    work, state = here.files(), here.users_state()
    session.save(session.draft(BRIEF), unattended=True)
    report = session.post()
    assert (report.files_added, report.files_modified, report.files_deleted) == (
        ("d/new",),
        ("a", "d/c"),
        ("b",),
    )
    assert here.git("rev-parse", "snapshots/S/post^{tree}") == here.tree_git_would_write()

    snaps.apply(session.plan_rewind("pre"))
    assert here.files() == start
    snaps.apply(session.plan_undo())
    assert here.files() == work
    snaps.apply(session.plan_push())
    assert here.users_state() == state

    there = make_clone(seed, "there", options, script)
    theirs = there.snaps
    assert [transfer.status for transfer in theirs.fetch().sessions] == ["new"]
    assert theirs.session("S").report().files == report.files
    theirs.apply(theirs.session("S").plan_resume())
    assert there.files() == work and there.git("show", ":d/c") == "staged"
    assert not theirs.brief().stale
    if not backup.private:
        assert theirs.session("S").read(backup.id) == start["a"][1]
    for repo in (here, there):
        repo.git("gc", "-q", "--prune=now")
        repo.assert_healthy()
        assert repo.snaps.fsck().problems == ()
