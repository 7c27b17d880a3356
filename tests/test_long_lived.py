"""One Repo and one Recorder serve many callers, and every state file is declared."""

import fnmatch
import os
from pathlib import Path

import pytest

from gitsnap.capture.scanner import Scanner
from gitsnap.recorder.events import BEFORE_TOOL, PROMPT, START, TURN_END, Event, ToolCall
from gitsnap.recorder.recorder import Recorder
from gitsnap.repo import state_files
from gitsnap.repo.caller import Caller
from gitsnap.store.lookup import current_session
from gitsnap.store.write import writing
from tests.agents.players import Claude, Gemini
from tests.support import BRIEF, refusal


def send(recorder, repo, kind, conversation, session=None, **fields):
    folder = str(repo.path)
    event = Event(kind, kind, "claude", conversation, folder, **fields)
    return recorder.handle(Caller(folder, session, agent="claude"), event)


@pytest.mark.slow
def test_a_thousand_requests_from_different_callers_leave_nothing_open(repo, snaps):
    names = [snaps.pre(f"s{number}").name for number in range(4)]
    with repo.opened() as opened:
        pass
    recorder, descriptors = Recorder(opened), len(os.listdir("/dev/fd"))
    for number in range(1000):
        name = names[number % 4]
        if number % 25 == 0:
            send(recorder, repo, BEFORE_TOOL, name, name, call=ToolCall((str(repo.path / name),)))
        else:
            with opened.request():
                assert current_session(opened, Caller(str(repo.path), name)).name == name
    assert len(os.listdir("/dev/fd")) <= descriptors
    for name in names:
        assert [record.message for record in snaps.session(name).records(kind="backup")] == [name] * 10


def test_each_request_sees_the_config_and_refs_of_its_moment(repo, snaps):
    with repo.opened() as opened:
        recorder = Recorder(opened)
    send(recorder, repo, START, "one")
    first = snaps.session().name
    repo.sh("git config snap.exclude big; echo x >big; echo y >small; git gc -q")
    send(recorder, repo, PROMPT, "one")
    assert [skip.path for skip in snaps.session().report().skipped] == ["big"]
    assert "big" not in repo.paths_in(snaps.session().records(kind="checkpoint")[0].object)
    snaps.session(first).purge()
    send(recorder, repo, PROMPT, "one")
    send(recorder, repo, TURN_END, "one")
    assert [info.name != first for info in snaps.sessions()] == [True]
    repo.assert_healthy()


def test_a_second_repo_does_not_wait_for_the_first_ones_scan(repo, session):
    with repo.opened() as first, Scanner(first) as scanner:
        scanner.start()
        repo.sh("git update-index --assume-unchanged a; echo changed >a")
        assert session.checkpoint().created
        assert scanner.capture().detail.hidden_edits == ("a",)


def state_names(repo):
    folder = repo.path / ".git/gitsnap"
    names = (str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file())
    return {name for name in names if not name.startswith("private.git/")}


def test_every_state_file_is_declared_and_purge_removes_a_conversations(repo, snaps):
    repo.snap("install", "git")
    claude, gemini = Claude(repo), Gemini(repo, "second")
    for agent in (claude, gemini):
        agent.start()
        agent.prompt("go")
        agent.edit("a", agent.name)
        agent.stop()
    gemini.send("PreCompress", trigger="manual")
    claude.end("clear")
    repo.snap("save", "-", "--yes", stdin=BRIEF)
    repo.snap("undo", "--yes", "-s", snaps.session().name)
    declared = [kind.pattern for kind in state_files.ALL if kind.scope != state_files.USER]
    assert [n for n in state_names(repo) if not any(fnmatch.fnmatch(n, p) for p in declared)] == []
    repo.snap("purge", "--yes", *(info.name for info in snaps.sessions()))
    left = {Path(name).name for name in state_names(repo) if name.startswith("agents/")}
    assert {name for name in left if not name.startswith("events")} == {"claude-active", "gemini-active"}


def test_a_kind_and_a_shelf_from_a_later_release_are_no_damage(repo, snaps, session):
    repo.write("a", "tested")
    needed = session.checkpoint().id
    with repo.opened() as opened, writing(current_session(opened, Caller(str(repo.path)))) as write:
        stamp = write.stamp("hologram")
        write.add("log", stamp, write.header._replace(snapshot=needed))
    repo.git("update-ref", "refs/snapshots/S/holograms", "HEAD")
    for action in (session.diff, session.plan_rewind):
        assert "upgrade" in refusal("newer-format", action, stamp.id).hint
    for text in "xyz":
        repo.write("a", text)
        session.checkpoint()
    session.rotate(keep=1)
    assert session.show(needed).kind == "checkpoint"
    session.purge()
    assert repo.git("for-each-ref", "refs/snapshots") == ""
