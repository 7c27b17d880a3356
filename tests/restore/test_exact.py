"""Files that were clean come back from a backup, not as git stores them."""

import pytest

from gitsnap.capture.scanner import Scanner
from tests.restore.restoring import by_tool, hook_backup, rewind, undo

NOTEBOOK = "code\nOUTPUT 42\n"


@pytest.fixture
def start(repo):
    repo.sh("git config filter.strip.clean 'sed /^OUTPUT/d'; git config filter.strip.smudge cat")
    repo.write(".gitattributes", "*.ipynb filter=strip\n*.bat text\n")
    repo.write("n.ipynb", NOTEBOOK)
    repo.write("w.bat", "a\r\nb\r\n")
    repo.sh("chmod 600 b; touch -d yesterday n.ipynb w.bat")
    repo.commit("files that git converts")
    repo.snaps.pre("S")
    return repo.files()


def edit_all(repo):
    by_tool(repo, "n.ipynb", "new\nOUTPUT 42\n")
    by_tool(repo, "w.bat", "a\r\nc\r\n")
    hook_backup(repo, "b")
    repo.sh("rm b")


def purge_backups(session):
    records = [record.id for record in session.records(kind="backup")]
    return session.plan_purge(records=records)


@pytest.mark.parametrize("restore", [undo, rewind])
@pytest.mark.parametrize("backups", ["kept", "moved", "gone"])
def test_a_hooks_backup_gives_the_exact_file(repo, snaps, start, restore, backups):
    repo.turn("S", lambda: edit_all(repo))
    if backups == "moved":
        snaps.session("S").post()
    elif backups == "gone":
        snaps.apply(purge_backups(snaps.session("S")))
    restore(repo)
    assert repo.files() == start and not repo.has_blob(NOTEBOOK)


def test_a_turn_that_is_still_open_has_its_backups_too(repo, start):
    from gitsnap.sessions.turns import begin_turn
    from gitsnap.store.lookup import named_session

    with repo.opened() as opened:
        begin_turn(named_session(opened, "S"), Scanner(opened), "interrupted")
    edit_all(repo)
    undo(repo)
    assert repo.files() == start


@pytest.mark.parametrize("restore", [undo, rewind])
def test_an_edit_that_git_cannot_see_goes_back(repo, start, restore):
    repo.turn("S", lambda: by_tool(repo, "n.ipynb", "code\nOUTPUT 43\n"))
    restore(repo)
    assert repo.files() == start


@pytest.mark.parametrize("then", ["git commit -qam agent", "rm .gitattributes"])
def test_the_turn_may_commit_or_change_the_attributes(repo, start, then):
    repo.turn("S", lambda: (edit_all(repo), repo.sh(f"touch -d yesterday n.ipynb w.bat; {then}")))
    undo(repo)
    assert repo.files() == start


@pytest.mark.parametrize("restore", [undo, rewind])
def test_a_manual_backup_counts(repo, snaps, start, restore):
    snaps.session("S").backup_all(["n.ipynb", "w.bat", "b"])
    repo.turn("S", "echo new > n.ipynb; rm w.bat b")
    restore(repo)
    assert repo.files() == start


def test_a_backup_from_before_the_moment_counts_but_changes_nothing_by_itself(repo, snaps, start):
    session = snaps.session("S")
    session.backup_all(["n.ipynb", "b"])
    repo.write("n.ipynb", "code\nOUTPUT 43\n")
    moment = session.checkpoint(message="moment").id
    repo.sh("rm b")
    assert rewind(repo, moment).written == ("b",) and repo.files()["b"] == start["b"]


@pytest.mark.parametrize("shell", ["echo other > a", "chmod +x a", "rm a; printf 'a\\n' > t; ln -s t a"])
def test_a_backup_of_other_content_is_not_used(repo, start, shell):
    repo.turn("S", lambda: (repo.sh(shell), by_tool(repo, "a", "tool\n")))
    undo(repo)
    assert repo.files() == start


def test_a_backup_from_after_a_recorded_change_is_not_used(repo, snaps, start):
    repo.turn("S", "echo 'OUTPUT later' >> n.ipynb")
    repo.turn("S", lambda: by_tool(repo, "n.ipynb", "new\n"))
    assert rewind(repo).converted == ("n.ipynb",) and repo.read("n.ipynb") == "code\n"


def test_a_backup_from_before_a_write_is_not_used_for_after_it(repo, snaps, start):
    by_tool(repo, "n.ipynb", "code\nOUTPUT 43\n")
    moment = snaps.session("S").checkpoint(message="moment").id
    repo.sh("rm n.ipynb")
    assert rewind(repo, moment).converted == ("n.ipynb",)


def test_the_plan_says_where_there_is_only_gits_version(repo, snaps, start):
    repo.turn("S", "echo new | tee n.ipynb w.bat a")
    assert snaps.session("S").plan_undo().converted == ("n.ipynb", "w.bat")
    shown = repo.snap("undo", "--dry-run").out
    assert shown.count("no exact copy") == 2 and "only git's filtered version of n.ipynb was" in shown


@pytest.mark.parametrize("restore", ["undo", "rewind"])
@pytest.mark.parametrize(("shell", "proven"), [("true", True), ("sed -i /OUTPUT/d n.ipynb", False)])
def test_a_backup_is_exact_only_if_the_file_had_not_changed(repo, snaps, start, restore, shell, proven):
    repo.turn("S", lambda: (repo.sh(shell), by_tool(repo, "n.ipynb", "new\n")))
    session = snaps.session("S")
    plan = session.plan_undo() if restore == "undo" else session.plan_rewind("pre")
    assert plan.converted == (() if proven else ("n.ipynb",))
    assert any("may lack" in warning for warning in plan.warnings) != proven


@pytest.mark.parametrize("writer", ["tool", "shell", "tool that commits", "tool that git cannot see"])
def test_what_an_earlier_turn_ended_on_comes_back(repo, start, writer):
    text = "code\nOUTPUT 43\n" if "see" in writer else "new\nOUTPUT 43\n"

    def edit():
        by_tool(repo, "n.ipynb", text) if "tool" in writer else repo.write("n.ipynb", text)
        if "commits" in writer:
            repo.commit("by the agent")

    repo.turn("S", edit)
    repo.sh("git commit -qam later || true")
    repo.turn("S", "rm n.ipynb")
    undo(repo)
    assert repo.read("n.ipynb") == text


def test_an_earlier_copy_opens_a_file_to_nobody_new(repo, start):
    repo.turn("S", "echo 1 > a")
    repo.sh("git commit -qam later; chmod 600 a")
    repo.turn("S", "echo 2 > a")
    undo(repo)
    assert (repo.path / "a").stat().st_mode & 0o777 == 0o600
