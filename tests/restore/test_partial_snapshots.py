"""Snapshots that hold tracked files only, or lack some index entries."""

import os

import pytest

from gitsnap.capture.scanner import Scanner
from gitsnap.sessions.turns import begin_turn
from gitsnap.store.lookup import named_session
from tests.restore.restoring import by_tool, not_covered, record_everything, rewind, undo
from tests.support import Repo


@pytest.fixture
def home():
    home = Repo(os.environ["HOME"])
    home.sh("git init -q; echo 1 > rc; git add rc .gitconfig; git commit -qm dots; echo old > notes")
    home.snaps.pre("S")
    return home


def test_a_file_that_was_untracked_then_is_not_deleted(home):
    home.turn("S", "echo more >> notes; git add notes; echo 2 > rc")
    for plan in (home.snaps.session().plan_undo(), home.snaps.session().plan_rewind("pre")):
        assert (plan.written, plan.deleted, not_covered(plan)) == (("rc",), (), {"notes"})


def test_a_tracked_file_that_was_missing_then_is_deleted(home):
    home.sh("rm rc")
    home.turn("S", "echo 2 > rc")
    assert undo(home).deleted == ("rc",)


def test_an_old_snapshot_overwrites_an_untracked_file_only_by_name(home):
    record_everything(home)
    home.write("notes", "new\n")
    assert not_covered(rewind(home)) == {"notes"} and home.read("notes") == "new\n"
    rewind(home, paths=["notes"])
    assert home.read("notes") == "old\n"


def test_an_old_turn_deletes_no_untracked_file(home):
    home.turn("S", lambda: (record_everything(home), home.write("made", "x")))
    record_everything(home)
    assert undo(home).deleted == () and home.exists("made")


def test_an_edit_tools_write_to_an_untracked_file_is_undone(home):
    before = home.files()
    home.turn("S", lambda: (by_tool(home, "notes", "new\n"), by_tool(home, "made", "x")))
    undo(home)
    assert home.files() == before


@pytest.mark.parametrize("staged_first", [True, False])
def test_a_withheld_index_entry_stays(repo, snaps, staged_first):
    stage = "git config snap.exclude a; echo private > a; git add a"
    repo.sh(stage if staged_first else "echo staged > a; git add a")
    snaps.pre("S")
    repo.sh("git config --unset snap.exclude; echo later > a; git add a" if staged_first else stage)
    index = repo.git("ls-files", "--stage")
    assert "a" in not_covered(rewind(repo, index=True)) and repo.git("ls-files", "--stage") == index


def test_an_undo_leaves_a_withheld_index_entry(repo, session):
    repo.sh("echo 1 > a; git add a")
    rewind(repo, index=True)
    repo.sh("git config snap.exclude a; echo private > a; git add a; git show HEAD:a > a")
    assert "a" in not_covered(session.plan_undo())
    undo(repo)
    assert repo.git("show", ":a") == "private"


def old_turn(home, edit):
    """Record a turn as the first release did, with untracked files in both snapshots."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HOME", str(home.path.parent / "elsewhere"))
        home.turn("S", edit)


def test_an_old_turns_edit_tool_writes_are_undone(home):
    before = home.files()
    old_turn(home, lambda: (by_tool(home, "notes", "new\n"), by_tool(home, "made", "x")))
    undo(home)
    assert home.files() == before


def test_an_old_turn_stands_until_its_untracked_file_is_named(home):
    old_turn(home, "echo new > notes")
    assert undo(home).written == ()
    undo(home, paths=["notes"])
    assert home.read("notes") == "old\n"


@pytest.mark.parametrize("pattern", ["kept/file", "kept"])
@pytest.mark.parametrize("skipped_first", [True, False])
def test_an_untouched_file_that_is_skipped_on_one_side_is_no_change(repo, snaps, pattern, skipped_first):
    exclude = f"git config snap.exclude {pattern}"
    repo.sh(f"mkdir kept; echo 1 > kept/file; {exclude if skipped_first else 'true'}")
    snaps.pre("S")
    before = repo.files()
    with repo.opened() as opened:
        begin_turn(named_session(opened, "S"), Scanner(opened), "a prompt")
    repo.sh(f"echo 2 > a; {'git config --unset snap.exclude' if skipped_first else exclude}")
    report = repo.snaps.session("S").report()
    assert [file.path for file in report.files] == ["a"] and not report.skipped_changed
    undo(repo)
    assert repo.files() == before


@pytest.mark.parametrize("change", ["echo 2 > kept/deep/file", "rm kept/deep/file", "rm -r kept"])
def test_a_touched_folder_that_is_no_longer_skipped_is_a_change(repo, snaps, change):
    repo.sh("mkdir -p kept/deep; echo 1 > kept/deep/file; git config snap.exclude kept")
    snaps.pre("S")
    repo.sh(f"{change}; git config --unset snap.exclude")
    assert "kept/" in repo.snaps.session("S").report().skipped_changed


def test_a_touched_file_that_became_skipped_is_a_change(repo, snaps):
    repo.write("file", "1\n")
    snaps.pre("S")
    repo.sh("echo 2 > file; git config snap.exclude file")
    assert repo.snaps.session("S").report().skipped_changed == ("file",)
