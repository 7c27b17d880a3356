import os
import time

import pytest

from gitsnap.conversations.growth import Growth
from gitsnap.recorder import events
from gitsnap.store.conversations import conversation_shelf, conversations_on
from gitsnap.store.lookup import named_session
from tests.conversations.talking import Talker, private_objects, said
from tests.support import refusal


def stored(repo):
    """The parts of each conversation, newest first."""
    with repo.opened() as opened:
        shelf = conversation_shelf(opened, named_session(opened, repo.snaps.session().name).uid)
        return [[shelf.objects.blob(oid) for oid in kept.blobs()] for kept in conversations_on(shelf)]


def test_a_turn_stores_only_the_whole_lines_that_were_appended(repo, snaps):
    talker = Talker(repo).turns("one")
    first = talker.file.read_bytes()
    talker.begin("two")
    whole = talker.file.read_bytes()
    talker.file.write_bytes(whole + b'{"type": "assis')
    assert not talker.stop()
    assert stored(repo) == [[first, whole[len(first) :]]]
    shown = repo.snap("show", "@1", "--conversation").out
    assert shown.index("ask one") < shown.index("Write") < shown.index("answer one") and "two" not in shown
    assert snaps.fsck().ok
    assert not repo.git("--git-dir=.git/gitsnap/private.git", "fsck", "--strict", "--no-dangling")


def test_late_lines_and_interrupted_turns_go_with_their_own_prompt(repo, snaps):
    talker = Talker(repo)
    talker.begin("one")
    talker.stop()
    talker.note("assistant", "late")
    talker.begin("same")
    time.sleep(0.3)  # only their times tell the two apart
    talker.send(events.BEFORE_TOOL)
    talker.turns("same")
    assert [said(snaps.session(), f"@{n}") for n in (1, 2, 3)] == [
        ["ask one", "late"],
        ["ask same"],
        ["ask same", "answer same"],
    ]


def _as_fifo(file):
    file.unlink()
    os.mkfifo(file)


HARMS = {
    "No such file": lambda file: file.unlink(),
    "not a regular file": _as_fifo,
    "truncated": lambda file: file.write_text(file.read_text().partition("\n")[0] + "\n"),
    "rewritten": lambda file: file.write_text(file.read_text().replace("answer one", "answer eno")),
    "shape": lambda file: file.write_text("plain words\n" * 9000),
}


@pytest.mark.parametrize("warning", HARMS)
def test_a_transcript_that_is_not_as_expected_is_a_warning(repo, snaps, warning):
    talker = Talker(repo)
    talker.note("system", "x" * 40_000)
    talker.turns("one").note("system", "x" * 40_000)
    talker.turns("two").begin("three")
    HARMS[warning](talker.file)
    told = talker.stop()
    assert warning in told and "could not record" not in told
    assert snaps.session().show("@3").paths == ("a",)
    assert said(snaps.session(), "@1") == ["ask one", "answer one"]


def test_it_can_be_turned_off_and_some_agents_have_none(repo, snaps):
    Talker(repo, "opencode").turns("one")
    assert "opencode keeps no" in refusal("no-conversation", snaps.session().conversation, "@1").hint
    repo.git("config", "snap.conversations", "false")
    Talker(repo).turns("one", output="CANARY")
    assert "is off" in refusal("no-conversation", snaps.session().conversation, "@1").hint
    assert "CANARY" not in private_objects(repo)


def test_purging_a_turn_or_its_session_removes_the_conversation(repo, snaps):
    talker = Talker(repo).turns("one", "two", output="CANARY")
    assert "CANARY" in private_objects(repo)
    snaps.apply(snaps.session().plan_purge(records=[snaps.session().records(kind="turn")[-1].id]))
    talker.turns("three")
    assert "CANARY" not in private_objects(repo)
    Talker(repo).turns("one", output="CANARY")
    snaps.session().purge()
    assert "CANARY" not in private_objects(repo)
    assert snaps.fsck().ok


def test_purging_a_turn_that_is_not_stored_yet_keeps_it_out(repo, snaps):
    talker = Talker(repo)
    talker.begin("one", output="CANARY")
    snaps.apply(snaps.session().plan_purge(records=[snaps.session().records(kind="turn")[0].id]))
    talker.turns("two")
    assert "CANARY" not in private_objects(repo)
    assert snaps.fsck().ok


@pytest.mark.parametrize("occasion", ["show", "push", "resume", "start"])
def test_a_turn_that_was_killed_is_stored_later(repo, snaps, occasion):
    talker = Talker(repo).turns("one")
    talker.begin("two", output="CANARY")
    session = snaps.session(snaps.session().name)
    {
        "show": lambda: session.conversation("@2"),
        "push": lambda: session.plan_push(conversation=True),
        "resume": lambda: (session.post(), session.plan_resume(conversation=True)),
        "start": lambda: Talker(repo, "codex").send(events.START),
    }[occasion]()
    talker.file.unlink()
    assert "CANARY" in private_objects(repo)
    assert [said(session, turn) for turn in ("@1", "@2")] == [["ask one", "answer one"], ["ask two"]]


def test_what_is_said_after_a_turns_end_is_not_fetched_later(repo, snaps):
    Talker(repo).turns("one").note("user", "CANARY, with the hooks off")
    snaps.plan_push(conversation=True)
    assert "CANARY" not in private_objects(repo)


def test_a_large_one_is_stored_after_the_hook_whose_next_event_tells_of_a_rewrite(repo, snaps):
    talker = Talker(repo).turns("one", "two", output="x" * 700_000)
    assert b"".join(*stored(repo)) == talker.file.read_bytes()
    talker.begin("three")
    HARMS["rewritten"](talker.file)
    assert not talker.stop()
    assert b"".join(stored(repo)[0]) == talker.file.read_bytes()
    assert "rewritten" in talker.send(events.PROMPT, prompt="four")


def test_a_part_that_is_pruned_before_it_has_a_ref_is_written_again(repo, monkeypatch):
    talker, write = Talker(repo).turns("one"), Growth.write

    def pruned_once(growth):
        monkeypatch.setattr(Growth, "write", write)
        write(growth)
        repo.git("--git-dir=.git/gitsnap/private.git", "prune", "--expire=now")

    monkeypatch.setattr(Growth, "write", pruned_once)
    talker.turns("two")
    assert b"".join(*stored(repo)) == talker.file.read_bytes()


def test_conversations_count_towards_the_byte_budget(repo):
    repo.git("config", "snap.keepBytes", "100k")
    Talker(repo).turns("one", output="OLD" * 20_000)
    talker = Talker(repo).turns("one", output="NEW" * 20_000)
    kept = private_objects(repo)
    assert "OLDOLD" not in kept and "NEWNEW" in kept
    talker.begin("two", "NEW" * 20_000)
    assert "larger than snap.keepBytes" in talker.stop()
    talker.turns("three")
    assert "NEWNEW" not in private_objects(repo)


def test_fsck_finds_a_lost_part_and_the_next_turn_brings_it_back(repo, snaps):
    talker = Talker(repo).turns("one")
    oid = repo.git("hash-object", talker.file)
    (repo.path / f".git/gitsnap/private.git/objects/{oid[:2]}/{oid[2:]}").unlink()
    assert [problem.code for problem in snaps.fsck().problems] == ["damaged-record"]
    refusal("damaged", snaps.session().conversation, "@1")
    assert snaps.fsck(repair=True).ok and snaps.fsck().ok
    talker.turns("two")
    assert said(snaps.session(), "@1") == ["ask one", "answer one"]


def test_what_claude_code_notes_of_a_compaction_is_not_the_users_word(repo, snaps):
    talker = Talker(repo).turns("one")
    talker.note("user", "<command-name>/compact</command-name>")
    talker.note("user", "<local-command-stdout>Compacted</local-command-stdout>")
    talker.turns("two")
    words = [word for turn in ("@1", "@2") for word in said(snaps.session(), turn)]
    assert words == ["ask one", "answer one", "ask two", "answer two"]
