import pytest

from tests.restore.restoring import not_covered, record_everything
from tests.share.sharing import fetch, push, save
from tests.support import refusal

pytestmark = pytest.mark.slow

LINES = "".join(f"{number}\n" for number in range(1, 10))


@pytest.fixture
def other(repo):
    repo.write("long", LINES)
    repo.sh("git add long; git commit -qm long; git push -q")
    return repo.clone("other")


def hand_over(repo, other, work, **options):
    session = repo.snaps.pre("S", message="the goal")
    repo.sh(work)
    save(session)
    push(repo, **options), fetch(other)
    return other.snaps.session("S")


def resume(repo):
    return repo.snaps.apply(repo.snaps.session("S").plan_resume(name="next"))


def first_line_edited(repo):
    repo.write("long", LINES.replace("1", "one"))


def test_files_and_staging_arrive_and_undo_takes_them_back(repo, other):
    hand_over(
        repo,
        other,
        "echo staged > a; git add a; echo unstaged >> a; git mv b moved; rm d/c; chmod +x long;"
        "echo soon > intended; git add -N intended; ln -s a link; echo x > gone; git add gone; rm gone",
    )
    other.write("mine", "my own work\n")
    before = other.files(), other.git("status", "--porcelain")
    restored = resume(other)
    assert other.files() == {**repo.files(), "mine": before[0]["mine"]}
    assert other.git("ls-files", "--stage") == repo.git("ls-files", "--stage")
    assert other.git("status", "--porcelain", "-uno") == repo.git("status", "--porcelain", "-uno")
    assert other.snaps.session().name == "next"
    assert other.snaps.session().report().files_added == ()
    assert {info.name: info.resumed_from for info in other.snaps.sessions()}["next"] == "S"
    assert other.snaps.why("a").session == "S"
    other.sh(f"{restored.undo_command} --yes")
    assert (other.files(), other.git("status", "--porcelain")) == before
    other.assert_healthy()


@pytest.mark.parametrize("newer_work", ["git commit -qam newer", "true"], ids=["committed", "uncommitted"])
def test_newer_work_is_merged_and_never_reverted(repo, other, newer_work):
    first_line_edited(repo)
    hand_over(repo, other, "git add long")
    other.write("long", LINES.replace("9", "nine"))
    other.sh(f"echo newer > b; {newer_work}")
    head = other.git("rev-parse", "HEAD")
    resume(other)
    assert other.read("long") == LINES.replace("1", "one").replace("9", "nine")
    assert other.read("b") == "newer\n" and other.git("rev-parse", "HEAD") == head
    assert "-nine" not in other.git("diff", "--cached")


@pytest.mark.parametrize(
    ("there", "here"),
    [
        ("true", "true"),
        ("true", "git commit -q --allow-empty -m mine; git branch resume-S"),
        ("git switch -qc topic/x", "true"),
        ("git switch -qc topic/x", "git branch topic"),
        ("git switch -q --detach", "true"),
    ],
    ids=["behind", "diverged", "new branch", "branch in the way", "detached"],
)
def test_the_printed_switch_command_works(repo, other, there, here):
    source = hand_over(repo, other, f"{there}; echo theirs > a; git commit -qam theirs; echo more > b")
    other.sh(here)
    other.sh(refusal("head-differs", source.plan_resume).hint.removeprefix("first run: "))
    resume(other)
    assert other.files() == repo.files()


def test_a_conflict_changes_nothing_and_its_hint_works(repo, other):
    source = hand_over(repo, other, "echo theirs > a; echo new > new")
    other.sh("echo mine > a; git commit -qam mine")
    before = other.files()
    error = refusal("conflict", source.plan_resume)
    assert "a: conflicts" in error.message
    assert other.files() == before and [info.name for info in other.snaps.sessions()] == ["S"]
    other.sh(error.hint.partition("then run: ")[2])
    resume(other)
    assert other.files() == repo.files()


def test_an_ignored_file_in_the_way_is_to_be_moved_aside(repo, other):
    source = hand_over(repo, other, "echo theirs > plan")
    other.sh("echo plan >>.git/info/exclude; echo mine > plan")
    assert refusal("conflict", source.plan_resume).hint == "move aside what git ignores here: plan"
    other.sh("mv plan ../plan")
    resume(other)
    assert other.read("plan") == "theirs\n"


def test_a_commit_that_reverts_to_where_the_session_began_is_newer_work(repo, other):
    source = hand_over(repo, other, "echo two > a; git commit -qam two; git push -q; echo three > a")
    other.sh("git pull -q; git revert --no-edit HEAD")
    refusal("conflict", source.plan_resume)


def test_an_ignored_file_here_is_not_overwritten(repo, other):
    source = hand_over(repo, other, "echo theirs > local")
    other.sh("mkdir -p .git/info; echo local > .git/info/exclude; echo mine > local")
    refusal("conflict", source.plan_resume)


def test_what_was_not_captured_is_listed(repo, other):
    plan = hand_over(repo, other, "echo x > .env").plan_resume()
    assert [item.path for item in plan.not_covered] == [".env"]


def test_an_edit_after_the_plan_makes_it_stale(repo, other):
    plan = hand_over(repo, other, "echo theirs > a").plan_resume()
    other.write("a", "theirs\n")
    refusal("stale-plan", other.snaps.apply, plan)


def test_a_session_without_code_gives_its_brief(repo, other):
    hand_over(repo, other, "echo theirs > a", briefs_only=True)
    assert other.snaps.brief(fetched=False) is None
    said = other.snap("resume", "S", "--yes").out
    assert "Make login survive a lost token." in said and other.read("a") == "a\n"
    assert other.snaps.brief(fetched=False).session == "S"


def test_deletions_and_reverts_come_back_too(repo, other):
    hand_over(repo, other, "echo 1 >> a; echo 1 >> b; echo x > scratch; echo y > staged; git add staged")
    resume(other)
    other.sh("rm scratch; git checkout -q b; git rm -qf staged; echo 2 >> a")
    push(other), fetch(repo)
    repo.write("mine", "kept\n")
    repo.snaps.apply(repo.snaps.session("next").plan_resume())
    assert repo.git("status", "--porcelain") == " M a\n?? mine" and repo.read("a") == "a\n1\n2\n"


def test_an_updated_session_can_be_resumed_again(repo, other):
    hand_over(repo, other, "echo 1 >> a; echo x > scratch")
    resume(other)
    other.sh("rm b")
    repo.sh("echo 2 >> a; rm scratch")
    push(repo), fetch(other)
    other.snaps.apply(other.snaps.session("S").plan_resume())
    assert other.git("status", "--porcelain") == " M a\n D b" and other.read("a") == "a\n1\n2\n"


@pytest.mark.parametrize("source", ["resume", "snapshot", "backup"])
def test_a_fetched_mode_is_never_setuid_or_writable_by_others(repo, other, source):
    repo.sh("echo run > tool; chmod 6777 tool")
    session = repo.snaps.pre("S")
    backup = session.backup("tool")
    push(repo), fetch(other)
    theirs = other.snaps.session("S")
    record = {"snapshot": "pre", "backup": backup.id}.get(source)
    other.snaps.apply(theirs.plan_rewind(record, other_worktree=True) if record else theirs.plan_resume())
    assert (other.path / "tool").stat().st_mode & 0o7777 == 0o755


def test_a_fetched_git_folder_is_not_made(repo, other):
    repo.sh("git init -q --bare x.git; echo edited > a")
    repo.snaps.pre("S")
    record_everything(repo)
    other.git("fetch", "-q", str(repo.path), "refs/snapshots/*:refs/snapshots/*")
    other.git(
        "fetch", "-q", str(repo.path), repo.git("commit-tree", "-m", "all", repo.tree_git_would_write())
    )
    plan = other.snaps.session("S").plan_resume()
    assert (plan.written, not_covered(plan)) == (("a",), {"x.git/"})


def test_a_withheld_index_entry_is_not_resumed_over(repo, other):
    theirs = hand_over(repo, other, "echo theirs > a; git add a")
    other.sh("git config snap.exclude a; echo private > a; git add a; git show HEAD:a > a")
    assert "a" in not_covered(theirs.plan_resume())
    resume(other)
    assert other.git("show", ":a") == "private"
