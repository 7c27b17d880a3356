import pytest

from gitsnap.capture.scanner import Scanner
from gitsnap.sessions.turns import begin_turn
from gitsnap.store.lookup import named_session
from tests.restore.restoring import by_tool, undo
from tests.support import refusal


def test_it_walks_back_and_naming_an_undo_redoes(repo, session):
    states = [repo.files()]
    for script in ("echo 1 > a; echo n > new", "true", "echo 2 > a; rm b; chmod +x d/c"):
        repo.turn("S", script)
        states.append(repo.files())
    undo(repo)
    assert repo.files() == states[1]
    second = undo(repo)
    assert repo.files() == states[0]
    refusal("nothing-to-undo", session.plan_undo)
    undo(repo, second.operation)
    assert repo.files() == states[1]
    undo(repo)
    assert repo.files() == states[0]


def test_it_walks_back_across_sessions(repo, snaps, session):
    repo.turn("S", "echo 1 > a")
    session.post()
    snaps.pre("T")
    repo.turn("T", "echo 2 > a")
    assert [undo(repo).session, undo(repo).session, repo.read("a")] == ["T", "S", "a\n"]


def test_a_later_edit_stays(repo, session):
    repo.sh("seq 20 > a")
    repo.turn("S", "sed -i.old s/^2$/two/ a; rm a.old")
    repo.sh("echo by hand >> a; chmod 600 a; echo also > b")
    assert "merged with later edits" in repo.snap("undo", "--yes").out
    assert (
        repo.files()["a"] == (0o600, repo.sh("seq 20").encode() + b"\nby hand\n")
        and repo.read("b") == "also\n"
    )


@pytest.mark.parametrize("later", ["echo mine > a", "rm a", "printf 'x\\0' > a"])
def test_a_conflict_refuses_it_all_and_paths_narrow_it(repo, session, later):
    repo.turn("S", "echo 1 > a; echo 2 > b")
    repo.sh(later)
    before = repo.files()
    assert "a: conflicts with a later edit" in repo.snap("undo", "--yes", code=1).err
    assert repo.files() == before
    repo.snap("undo", "--yes", "--", "b")
    assert repo.files() == {**before, "b": (before["b"][0], b"b\n")}
    refusal("conflict", session.plan_undo)


def test_a_new_file_that_was_edited_since_is_not_deleted(repo, session):
    repo.turn("S", "echo 1 > new")
    repo.sh("echo mine >> new")
    refusal("conflict", session.plan_undo)


def test_a_side_that_was_not_captured_refuses_it(repo, session):
    repo.sh("git config snap.maxFileSize 100; seq 100 > big; seq 100 > idle")
    repo.turn("S", "seq 200 > big; echo 1 > a")
    message = refusal("not-captured", session.plan_undo).message
    assert "big: not captured (too large)" in message and "idle" not in message
    assert undo(repo, paths=["a"]).written == ("a",)


def test_the_plan_marks_what_no_edit_tool_made(repo, session):
    repo.turn(
        "S",
        lambda: (by_tool(repo, "a", "1"), repo.sh("echo 2 > b; echo 3 > made"), by_tool(repo, "made", "4")),
    )
    plan = session.plan_undo()
    assert (plan.written, plan.deleted, plan.not_by_tools) == (("a", "b"), ("made",), ("b",))


def test_an_edit_tools_changes_to_ignored_files_are_undone_privately(repo, session):
    repo.sh("echo '*.log' > .gitignore; echo old > x.log; echo old > .env")
    before = repo.files()
    repo.turn(
        "S",
        lambda: [by_tool(repo, name, "new\n") for name in ("x.log", ".env", "y.log")],
        label="a private prompt",
    )
    session.post()
    undo(repo)
    assert repo.files() == before
    stored = repo.git("cat-file", "--batch-all-objects", "--batch")
    assert not any(text in stored for text in ("old\n", "new\n", "private prompt", "y.log"))


def test_a_turn_that_changed_the_ignore_rules_deletes_nothing(repo, session):
    repo.sh("echo data > .gitignore; echo precious > data; echo notes > notes")
    before = repo.files()
    repo.turn("S", "echo notes > .gitignore")
    undo(repo)
    assert repo.files() == before


def test_a_turn_that_never_ended_is_undone_up_to_now(repo, session):
    repo.sh("echo old > .env")
    before = repo.files()
    with repo.opened() as opened:
        begin_turn(named_session(opened, "S"), Scanner(opened), "interrupted")
    by_tool(repo, ".env", "new")
    repo.sh("echo 1 > a; echo n > new")
    undo(repo)
    assert repo.files() == before
    assert all(record.after for record in session.records(kind="turn"))


def test_a_rewind_can_be_forced_back_over_a_conflict(repo, snaps, session):
    repo.write("a", "wanted\n")
    operation = snaps.apply(session.plan_rewind("pre")).operation
    repo.write("a", "later\n")
    refusal("conflict", session.plan_undo)
    snaps.apply(session.plan_rewind(operation))
    assert repo.read("a") == "wanted\n"
    refusal("not-an-operation", session.plan_undo, "pre")


def test_retention_spares_the_first_backups_of_an_open_turn(repo, session):
    repo.sh("echo '*.ign' > .gitignore; echo original > x.ign; git config snap.keepCount 2")

    def edits():
        for number in range(6):
            by_tool(repo, "x.ign", f"{number}\n")
        session.rotate(keep=1)

    repo.turn("S", edits)
    undo(repo)
    assert repo.read("x.ign") == "original\n"


def test_the_hint_overwrites_a_later_edit_to_an_ignored_file(repo, session):
    repo.sh("echo '*.ign' > .gitignore; echo original > x.ign")
    repo.turn("S", lambda: by_tool(repo, "x.ign", "agent\n"))
    repo.write("x.ign", "mine\n")
    hint = refusal("conflict", undo, repo).hint.split("\n")[1]
    repo.sh(hint.partition(": ")[2].replace("-- PATH", "--yes -- x.ign"))
    assert repo.read("x.ign") == "original\n"


def test_the_plan_tells_what_it_leaves_behind(repo, session):
    repo.sh("echo '*.db' > .gitignore; echo data > x.db; touch -d yesterday x.db")

    def edits():
        by_tool(repo, "../elsewhere", "written\n")
        repo.sh("mv x.db x.bak; echo edited > a; git add a; echo new > fresh")

    repo.turn("S", edits)
    plan = session.plan_undo()
    assert [item.path for item in plan.not_covered] == [str(repo.path.parent / "elsewhere")]
    assert [text[:20] for text in plan.warnings] == ["deleting x.bak, olde", "the index is left al"]
    repo.turn("S", "echo again > b; mv d/c moved")
    assert (session.plan_undo().not_covered, session.plan_undo().warnings) == ((), ())


def test_an_empty_list_never_means_everything(repo, session):
    repo.turn("S", "echo edited > a")
    refusal("bad-usage", session.plan_undo, paths=[])
    refusal("bad-usage", session.plan_rewind, "pre", paths=[])
    assert repo.snaps.plan_push([]).sessions == ()
    assert repo.snaps.apply(session.plan_purge(records=[])).sessions == ()
    assert [info.name for info in repo.snaps.sessions()] == ["S"]


@pytest.mark.slow
def test_a_redo_says_which_turn_comes_back(repo, session):
    repo.turn("S", "echo new > a", "mend the parser")
    undone = undo(repo)
    assert "(undo of turn @1: mend the parser)" in repo.snap("undo", "-n", undone.operation).out
    redone = undo(repo, undone.operation)
    assert session.plan_undo(redone.operation).message == "redo of turn @1: mend the parser"
