"""Another program writes while a restore runs."""

import os
import signal
import sys
import threading

import pytest

from gitsnap import SnapError
from gitsnap.restore import replacing
from gitsnap.system import renames
from gitsnap.system.reading import TEMPORARY_NAME
from tests.restore.restoring import rewind, undo
from tests.support import refusal
from tests.survival.forking import Child

CHANGES = {"replace": "echo edited > a", "create": "rm a", "delete": "echo new > f"}
WRITES = {"append": "echo CANARY >> {}", "rename": "echo CANARY > ../draft; mv ../draft {}"}


@pytest.fixture(params=["exchange", "links", "plain renames"])
def file_system(request, monkeypatch):
    def no_links(*arguments, **options):
        raise PermissionError

    if request.param != "exchange":
        monkeypatch.setattr(renames, "_system_call", lambda: None)
    if request.param == "plain renames":
        monkeypatch.setattr(os, "link", no_links)


def before_each_move(monkeypatch, action):
    """Call `action` with the number of each rename or exchange, just before it."""
    moves = []
    for name in ("exchange", "rename", "rename_if_free"):

        def watched(*arguments, move=getattr(renames, name)):  # noqa: B008
            moves.append(move)
            action(len(moves))
            return move(*arguments)

        monkeypatch.setattr(replacing, name, watched)


def backups(session):
    return [session.read(record.id) for record in session.records(kind="backup")]


@pytest.mark.parametrize("write", WRITES)
@pytest.mark.parametrize("change", CHANGES)
def test_a_write_after_the_comparison_stays(repo, session, monkeypatch, file_system, change, write):
    repo.sh(CHANGES[change])
    name = CHANGES[change][-1]
    before_each_move(monkeypatch, lambda move: move == 1 and repo.sh(WRITES[write].format(name)))
    assert f"{name} was edited meanwhile" in refusal("interrupted", rewind, repo).message
    assert repo.read(name).endswith("CANARY\n") and not list(repo.path.glob(".git-snap-*"))


@pytest.mark.parametrize("change", ["replace", "delete"])
def test_a_write_before_every_move_loses_none(repo, session, monkeypatch, file_system, change):
    repo.sh(CHANGES[change])
    name, lines = CHANGES[change][-1], []

    def write(move):
        lines.append(f"line {move}")
        repo.sh(f"echo {lines[-1]} >> {name}")

    before_each_move(monkeypatch, write)
    assert "is kept as backup" in refusal("interrupted", rewind, repo).message
    kept = repo.read(name) + b"".join(backups(session)).decode()
    assert all(line in kept for line in lines) and not list(repo.path.glob(".git-snap-*"))


def test_a_file_that_is_known_to_be_edited_is_never_moved(repo, session, monkeypatch):
    repo.sh("echo 1 > a; echo 2 > b")
    moved = []
    before_each_move(monkeypatch, lambda move: (moved.append(move), repo.write("b", "CANARY")))
    assert "b was edited meanwhile" in refusal("interrupted", rewind, repo).message
    assert (repo.read("a"), repo.read("b")) == ("a\n", "CANARY") and len(moved) == 2


def test_an_edit_between_the_plan_and_the_safety_copy_stops_it(repo, session, monkeypatch):
    from gitsnap.restore import apply

    repo.write("a", "edited")
    home = apply.writing
    monkeypatch.setattr(apply, "writing", lambda session: (repo.write("a", "CANARY"), home(session))[1])
    refusal("stale-plan", rewind, repo)
    assert repo.read("a") == "CANARY" and not session.records(kind="rewind")


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells who has a file open")
def test_a_program_that_has_the_file_open_is_waited_for(repo, session, monkeypatch):
    repo.write("a", "edited\n")
    with open(repo.path / "a", "a") as file:
        writer = threading.Timer(0.05, lambda: (file.write("CANARY\n"), file.close()))
        before_each_move(monkeypatch, lambda move: move == 2 and writer.start())
        refusal("interrupted", rewind, repo)
        writer.join()
    assert repo.read("a") == "edited\nCANARY\n"


def killed_rewind(repo, monkeypatch, action):
    def run():
        before_each_move(monkeypatch, action)
        rewind(repo)

    assert Child(run).wait() == signal.SIGKILL


def die():
    os.kill(os.getpid(), signal.SIGKILL)


@pytest.mark.parametrize("recover", ["undo", "repair", "rewind"])
def test_a_leftover_with_unsaved_bytes_becomes_a_private_backup(repo, session, monkeypatch, recover):
    repo.write("a", "edited\n")
    # The third move would have put the file back.
    killed_rewind(repo, monkeypatch, lambda move: repo.write("a", "CANARY") if move < 3 else die())
    if recover == "undo":
        assert "become a backup" in repo.snap("undo", "--yes").out
    elif recover == "repair":
        repo.snaps.fsck(repair=True)
    else:
        repo.write("a", "again\n")
        rewind(repo)
    assert backups(session) == [b"CANARY"] and not repo.has_blob("CANARY")
    assert not list(repo.path.glob(".git-snap-*"))


@pytest.mark.parametrize("repair", [False, True])
def test_a_kill_between_the_old_file_and_the_new_is_undone(repo, session, monkeypatch, repair):
    repo.write("a", "edited\n")
    before, plan = repo.files(), session.plan_rewind("pre")
    monkeypatch.setattr(renames, "_system_call", lambda: None)

    def run():
        monkeypatch.setattr(replacing.Replacer, "_discard_if_unchanged", lambda *arguments: die())
        repo.snaps.apply(plan)

    assert Child(run).wait() == signal.SIGKILL and not repo.exists("a")
    repo.snaps.fsck(repair=repair)
    undo(repo)
    assert repo.files() == before and backups(session) == []


def test_a_leftover_that_cannot_be_saved_stays(repo, session):
    repo.sh(f"git config snap.maxBackupSize 100; echo edited > a; seq 100 > {TEMPORARY_NAME}")
    with pytest.raises(SnapError, match="may hold your work"):
        rewind(repo)
    assert repo.read(TEMPORARY_NAME) == repo.sh("seq 100") + "\n"
