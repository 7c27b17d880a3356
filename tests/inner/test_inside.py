"""Submodules and nested repositories in snapshots, reports, the verdict and restores."""

import pytest

from gitsnap.store.lookup import named_session
from gitsnap.store.records import Detail
from gitsnap.store.write import writing
from tests.inner.nesting import INNER, git_folders
from tests.restore.restoring import not_covered, rewind, undo
from tests.steps.agent import Agent
from tests.support import needs_permissions

pytestmark = pytest.mark.slow

EDIT = "for r in sub nest sub/deep; do echo more >>$r/a; rm $r/b; echo $r >$r/new; done"
CHANGED = sorted(f"{root}/{name}" for root in INNER for name in ("a", "b", "new"))


def changed(report):
    return sorted(file.path for file in report.files)


def test_changes_are_reported_and_rewound_and_no_git_folder_is_touched(repo, snaps):
    files, folders, users = repo.files(), git_folders(repo), repo.users_state()
    session = snaps.pre("S")
    assert changed(session.report()) == []
    repo.sh(EDIT)
    report = session.report()
    assert (changed(report), report.skipped) == (CHANGED, ())
    assert "+++ b/sub/deep/a" in repo.snap("diff").out
    assert session.checkpoint().created and not session.checkpoint().created
    assert not_covered(rewind(repo)) == set()
    assert (repo.files(), git_folders(repo), repo.users_state()) == (files, folders, users)
    repo.assert_healthy()
    assert repo.snap("fsck").code == 0


def test_the_commit_keeps_its_gitlinks_and_the_repository_gets_no_inner_content(repo, session):
    repo.sh(EDIT)
    commit = session.checkpoint().object
    assert repo.git("rev-parse", f"{commit}^{{tree}}") == repo.tree_git_would_write()
    assert not any(map(repo.has_blob, ("only in nest\n", "sub/deep\n", "a\nmore\n")))


@pytest.mark.parametrize("root", INNER)
def test_an_edit_after_the_tests_makes_them_stale(repo, session, root):
    repo.snap("test", "--", "true")
    assert session.report().test_evidence.current
    repo.write(f"{root}/a", "broken\n")
    assert session.report().test_evidence.changed_since == (f"{root}/a",)


def test_a_failure_inside_is_not_hidden_by_a_pass_outside(repo):
    agent = Agent(repo)
    agent.prompt()
    for command, output, code in (("cd sub && pytest", "1 failed", 1), ("pytest d", "2 passed", 0)):
        agent.finish(agent.begin(tool="Bash", command=command), output=f"{output} in 0.01s\n", exit_code=code)
    assert agent.session.report().verdict.state == "failed"


def test_a_change_in_a_folder_that_is_too_large_makes_the_tests_stale(repo, session):
    repo.sh("git config snap.maxNewFiles 3; for d in big sub/big; do mkdir $d; seq 5 | split -l1 - $d/; done")
    repo.snap("test", "--", "true")
    assert session.report().test_evidence.current
    repo.turn("S", "echo broken >big/aa; echo broken >sub/big/aa; echo edit >a")
    assert session.report().test_evidence.changed_since == ("a", "big/", "sub/big/")
    assert not_covered(session.plan_undo()) == {"big/", "sub/big/"}


@pytest.mark.parametrize("folder", ["sub", "nest", "plain", "nest/plain"])
def test_a_change_in_an_excluded_folder_makes_the_tests_stale(repo, snaps, folder):
    repo.sh(f"git config snap.exclude /{folder}; mkdir -p {folder}/d; echo fine >{folder}/d/c")
    session = snaps.pre("S")
    repo.snap("test", "--", "true")
    assert session.report().verdict.state == "passed"
    repo.turn("S", f"echo broken >{folder}/d/c; echo edit >a")
    assert session.report().test_evidence.changed_since == ("a", f"{folder}/")
    assert not_covered(session.plan_undo()) == {f"{folder}/"}


def test_a_change_in_a_repository_in_a_folder_that_is_too_large_is_seen(repo, snaps):
    repo.sh("git config snap.maxNewFiles 3; mkdir big; seq 5 | split -l1 - big/; mv nest big")
    session = snaps.pre("S")
    repo.snap("test", "--", "true")
    repo.write("big/nest/d/c", "broken\n")
    assert session.report().test_evidence.changed_since == ("big/",)


def test_files_in_a_submodule_that_is_not_initialised_are_covered(repo, snaps):
    repo.sh("rm -rf sub/deep; git submodule deinit -q -f sub")
    session = snaps.pre("S")
    repo.snap("test", "--", "true")
    repo.write("sub/stray", "stray\n")
    assert "sub/stray" in session.report().test_evidence.changed_since
    rewind(repo)
    assert not repo.exists("sub/stray")
    assert repo.git("status", "--porcelain", "-uno") == ""


def test_a_broken_repository_is_named_and_a_change_in_it_makes_the_tests_stale(repo, snaps):
    repo.write("nest/.git/index", "torn" * 20)
    session = snaps.pre("S")
    repo.snap("test", "--", "true")
    repo.write("nest/a", "broken\n")
    report = session.report()
    assert report.test_evidence.changed_since == ("nest/",)
    assert any("the inside of nest/ is not recorded" in warning for warning in report.warnings)


def test_each_follows_its_own_ignore_rules_and_filters(repo, snaps):
    repo.write(".gitignore", "*.log\n")
    repo.sh(
        "echo '*.tmp' >.gitignore; echo 'secret filter=rot' >.gitattributes; echo plain >secret;"
        "git config filter.rot.clean 'tr a-z n-za-m'; git config filter.rot.smudge 'tr a-z n-za-m';"
        "git add -A; git commit -qm rules",
        cwd="nest",
    )
    repo.git("config", "snap.trust", str(repo.path / "nest"))
    session = snaps.pre("S")
    repo.turn("S", "echo 1 >nest/x.log; echo 2 >nest/x.tmp; echo other >nest/secret")
    assert changed(session.report()) == ["nest/secret", "nest/x.log"]
    assert "+bgure" in repo.snap("diff").out
    undo(repo)
    assert (repo.read("nest/secret"), repo.exists("nest/x.log"), repo.exists("nest/x.tmp")) == (
        "plain\n",
        False,
        True,
    )


def test_what_a_rewind_stops_ignoring_is_not_deleted_by_the_next(repo, session):
    repo.sh("echo data >nest/.gitignore; echo precious >nest/data")
    assert rewind(repo).no_longer_ignored == ("nest/data",)
    rewind(repo)
    assert repo.read("nest/data") == "precious\n"


def test_a_moved_head_is_reported_and_left(repo, session):
    repo.turn("S", "cd sub; echo more >>a; git commit -qam more")
    head = repo.git("rev-parse", "HEAD", cwd="sub")
    report, plan = session.report(), session.plan_undo()
    assert changed(report) == ["sub/a"]
    assert all(any("HEAD moved in sub/" in line for line in told.warnings) for told in (report, plan))
    undo(repo)
    assert (repo.read("sub/a"), repo.git("rev-parse", "HEAD", cwd="sub")) == ("a\n", head)


@pytest.mark.parametrize("packed", [False, True])
def test_undo_gives_back_the_files_of_deleted_repositories(repo, packed):
    repo.sh("echo unsaved >>nest/a; echo staged >nest/s; git -C nest add s; echo new >sub/deep/new")
    if packed:
        repo.sh("git -C nest gc -q; git -C sub gc -q")
    files, agent = repo.files(), Agent(repo)
    agent.prompt()
    agent.shell("rm -rf nest sub .git/modules")
    agent.stop()
    agent.prompt()
    agent.session.rotate(keep=2)
    repo.snap("purge", "--yes", repo.snaps.pre("other").name)
    plan = agent.undo("@1")
    assert repo.files() == files
    assert not_covered(plan) == {f"{root}/.git" for root in INNER}
    assert all("cannot be brought back" in item.reason for item in plan.not_covered)
    repo.write("nest/a", "later\n")
    assert "nest/a" in changed(agent.session.report())
    agent.session.checkpoint()
    assert not repo.has_blob("only in nest\n")


def test_the_command_that_undo_gives_links_a_deleted_submodule_again(repo, session):
    repo.turn("S", "rm -rf sub")
    reason = next(item.reason for item in session.plan_undo().not_covered if item.path == "sub/.git")
    undo(repo)
    repo.sh(reason.partition("with: ")[2])
    assert repo.git("status", "--porcelain", "-uno", cwd="sub") == ""


@pytest.mark.parametrize(("root", "move"), [("nest", "mv"), ("sub", "git mv")])
def test_the_command_that_undo_gives_brings_a_moved_git_folder_back(repo, session, root, move):
    repo.turn("S", f"{move} {root} moved")
    reason = next(item.reason for item in session.plan_undo().not_covered if item.path == f"{root}/.git")
    undo(repo)
    repo.sh(reason.split(": ", 1)[1])
    assert repo.git("rev-parse", "--show-toplevel", cwd=root) == str(repo.path / root)
    assert repo.git("status", "--porcelain", "-uno", cwd=root) == ""


@pytest.mark.parametrize("command", ["ln -s ../library nest", "git clone -q ../library nest"])
def test_undo_says_that_a_replaced_repositorys_history_is_lost(repo, command):
    files, agent = repo.files(), Agent(repo)
    agent.prompt()
    agent.shell(f"rm -rf nest; {command}")
    agent.stop()
    (item,) = agent.undo().not_covered
    assert (item.path, "cannot be brought back" in item.reason, repo.files()) == ("nest/.git", True, files)


def test_the_loss_of_only_the_git_folder_is_reported(repo, session):
    repo.turn("S", "rm -rf nest/.git; echo edit >a")
    for told in (session.report(), session.plan_undo()):
        assert any("nest/ has lost its .git" in line for line in told.warnings)


def test_a_former_repository_becomes_the_outer_ones_once_it_is_staged(repo, session):
    repo.sh("rm -rf nest/.git")
    assert "nest/own" not in repo.paths_in(session.checkpoint().object)
    repo.git("add", "nest")
    assert "nest/own" in repo.paths_in(session.checkpoint().object)
    assert changed(session.report()) == []


def test_steps_have_their_owners(repo):
    agent = Agent(repo)
    agent.prompt()
    agent.write("sub/deep/a", "by the agent\n")
    repo.write("nest/a", "by the user\n")
    repo.sh("echo theirs >b; git commit -qam theirs", cwd="../library")
    agent.shell("git -C sub pull -q")
    agent.shell("echo mine >nest/b; git -C nest commit -qm mine b")
    agent.stop()
    expected = [("agent", "sub/deep/a"), ("outside", "nest/a"), ("incoming", "sub/b"), ("agent", "nest/b")]
    assert agent.steps() == expected
    assert agent.undo().written == ("nest/b", "sub/deep/a")


@pytest.mark.parametrize("root", ["sub", "nest"])
def test_a_conflicted_merge_is_incoming(repo, root):
    repo.sh(
        "git switch -qc theirs; echo theirs | tee a >b; git commit -qam theirs;"
        "git switch -q -; echo ours >a; git commit -qam ours",
        cwd=root,
    )
    agent = Agent(repo)
    agent.prompt()
    agent.shell(f"git -C {root} merge theirs")
    agent.write(f"{root}/a", "resolved\n")
    agent.write("a", "mine\n")
    agent.stop()
    assert agent.steps() == [
        ("incoming", f"{root}/a", f"{root}/b"),
        ("incoming", f"{root}/a"),
        ("agent", "a"),
    ]
    assert agent.undo().written == ("a",)


def test_a_clean_repository_is_looked_at_again_when_only_its_rules_or_head_change(repo, snaps):
    repo.sh("mkdir -p .git/info; echo hidden >.git/info/exclude; echo 1 >hidden; sleep 0.05", cwd="nest")
    session = snaps.pre("S")
    session.checkpoint()
    repo.sh("echo 2 >a; git commit -qam two", cwd="nest")
    assert changed(session.report()) == ["nest/a"]
    repo.write("nest/.git/info/exclude", "")
    assert changed(session.report()) == ["nest/a", "nest/hidden"]


def test_untouched_inner_repositories_cost_no_private_write_and_outlive_a_prune(repo, session):
    private_refs = "git --git-dir=.git/gitsnap/private.git for-each-ref"
    before = repo.sh(private_refs)
    repo.write("a", "first")
    first, files = session.checkpoint(message="first"), repo.files()
    assert repo.sh(private_refs) == before
    repo.sh("echo second >a; echo second >sub/a")
    session.checkpoint()
    repo.snap("purge", "--yes", repo.snaps.pre("other").name)
    assert repo.snaps.fsck().ok
    repo.snap("rewind", "--yes", f"S/{first.id}")
    assert repo.files() == files


def test_purge_removes_inner_content(repo, session):
    repo.write("nest/a", "a password\n")
    session.checkpoint()
    repo.snap("purge", "--yes", "S")
    assert (
        repo.git("--git-dir=.git/gitsnap/inner.git", "cat-file", "--batch-check", "--batch-all-objects") == ""
    )
    again = repo.snaps.pre("S")
    repo.turn("S", "rm -rf nest")
    repo.snaps.apply(again.plan_undo())
    assert repo.read("nest/a") == "a password\n"


def test_a_snapshot_without_its_private_part_reads_as_its_commit(repo, session):
    repo.sh("rm -rf .git/gitsnap/private.git; echo edit >a; echo edit >sub/a")
    report = session.report()
    assert (changed(report), report.skipped_changed) == (["a"], ("sub/",))
    assert rewind(repo).written == ("a",)


def test_why_finds_the_session_behind_an_inner_line(repo, snaps):
    first = snaps.pre("first")
    repo.sh("echo left >>sub/a; echo kept >>nest/a; git -C nest commit -qam kept; echo open >>sub/deep/a")
    first.post()
    repo.sh("git -C sub commit -qam 'by hand'")
    snaps.pre("second")
    answers = [snaps.why(target) for target in ("sub/a:2", "nest/a:2", "sub/deep/a:2", "nest/a:1")]
    assert [(answer.session, answer.subject) for answer in answers] == [
        ("first", "by hand"),
        ("first", "kept"),
        ("first", None),
        (None, "first"),
    ]


def test_the_log_and_bisect_see_inner_turns(repo, session):
    repo.turn("S", "echo fine >a")
    repo.turn("S", "echo broken >sub/a")
    repo.turn("S", "echo fine >nest/a; echo fine >b")
    assert "sub/a" in repo.snap("log", "--json").out
    assert "@2" in repo.snap("bisect", "--yes", "--", "grep", "-qx", "a", "sub/a").out


def test_a_repository_that_comes_to_be_ignored_is_not_deleted(repo):
    agent = Agent(repo)
    agent.prompt()
    agent.shell("echo nest/ >.gitignore")
    agent.prompt()
    agent.write("nest/a", "edited\n")
    agent.stop()
    assert changed(agent.session.report()) == [".gitignore"]
    assert agent.undo().written == ("nest/a",)
    while_ignored = agent.session.checkpoint(message="ignored").id
    repo.sh("rm .gitignore; echo later >nest/b")
    assert agent.session.plan_rewind(while_ignored).deleted == ()


@pytest.mark.parametrize("clone", ["--filter=blob:none --sparse", "--shared", "--depth=1"])
def test_undo_gives_back_any_kind_of_clone(repo, clone):
    repo.git("config", "uploadpack.allowFilter", "true", cwd="../library")
    source = repo.path.parent / "library"
    repo.sh(f"git clone -q {clone} {'' if clone == '--shared' else 'file://'}{source} odd")
    files, session = repo.files(), repo.snaps.pre("S")
    repo.turn("S", "rm -rf odd ../library")
    assert "odd/own" in changed(session.report())
    undo(repo)
    assert repo.files() == files
    assert repo.snaps.fsck().problems == ()


def test_a_submodule_whose_git_folder_alone_is_deleted_does_not_stop_the_recording(repo, session):
    files = repo.files()
    repo.turn("S", "rm -rf .git/modules/sub; echo edit >a; echo edit >sub/a")
    undo(repo)
    assert repo.files() == files


@needs_permissions
def test_a_report_works_on_a_read_only_git_folder(repo, session):
    repo.sh("echo edit >sub/deep/a; chmod -R a-w .git")
    report = repo.snap("report", "--json", ordinary_user=True).json
    repo.sh("chmod -R u+w .git")
    assert report["filesModified"] == ["sub/deep/a"]


def test_an_inner_edit_makes_tests_stale_that_the_first_release_recorded(repo, session):
    repo.snap("test", "--", "true")
    with repo.opened() as opened, writing(named_session(opened, "S")) as write:
        tested = write.session.snapshot(write.header.snapshot)
        skips = tuple(skip._replace(digest="") for skip in tested.part(Detail).skipped)
        write.add("log", tested.stamp, tested.part(Detail)._replace(skipped=skips))
    repo.sh("rm -rf .git/gitsnap/private.git; sleep 0.05")
    assert session.report().test_evidence.current
    repo.sh("rm sub/deep/d/c")
    assert session.report().test_evidence.changed_since == ("sub/",)


def test_a_snapshot_with_changes_inside_is_not_called_clean(repo, session):
    repo.sh("echo edited >>sub/a; echo new >sub/new")
    state = session.checkpoint().git
    assert "sub/a" in state.unstaged and "sub/new" in state.untracked
