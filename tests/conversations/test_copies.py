import json
import uuid
from pathlib import Path

import pytest

from gitsnap.recorder import events
from tests.conversations.talking import Talker, all_objects, private_objects, said
from tests.support import BRIEF, refusal


def test_a_rewind_writes_a_copy_that_ends_before_the_turn(repo):
    talker = Talker(repo).turns("one")
    files, first = repo.files(), talker.file.read_text()
    whole = talker.turns("two", "three").file.read_text()
    repo.snap("rewind", "@2", "--conversation", "--dry-run")
    assert not (Path.home() / ".claude").exists()
    copy = repo.snap("rewind", "@2", "--conversation", "--yes", "--json").json["conversation"]
    assert (repo.files(), talker.file.read_text()) == (files, whole)
    assert Path(copy["path"]).read_text() == first.replace(talker.id, copy["id"]) != first
    assert Path(copy["path"]).stat().st_mode & 0o777 == 0o600
    assert copy["command"] == f"claude --resume {copy['id']}"
    assert repo.snap("rewind", "@1", "--conversation", "--yes").out.endswith(
        "Start a new conversation:\n  claude\n"
    )


def going_on_with_a_copy(repo, snaps, turn):
    copy = snaps.apply(snaps.session().plan_rewind(turn, conversation=True)).conversation
    talker = Talker(repo)
    talker.id, talker.file = copy.id, Path(copy.path)
    return talker


@pytest.mark.slow
@pytest.mark.parametrize("purged_first", [False, True])
@pytest.mark.parametrize("way", ["session", "copy", "copy of a copy"])
def test_a_purged_turn_leaves_its_conversations_sequels(repo, snaps, monkeypatch, way, purged_first):
    talker = Talker(repo).turns("CANARY", "two")
    first = snaps.session(snaps.session().name)
    if way != "session":
        talker = going_on_with_a_copy(repo, snaps, "@2")
    first.post()
    monkeypatch.setenv("GIT_SNAP_SESSION", "second")
    if way == "copy of a copy":
        talker.turns("three")
        talker = going_on_with_a_copy(repo, snaps, "@1")
    if not purged_first:
        talker.turns("four")
    snaps.apply(first.plan_purge(records=["@1"]))
    talker.turns("five")
    assert snaps.session("second").records(kind="turn")
    assert "CANARY" not in private_objects(repo)
    assert snaps.fsck().ok


@pytest.mark.slow
def test_purging_a_turn_spares_a_copy_that_ends_before_it(repo, snaps):
    Talker(repo).turns("one", "CANARY")
    first = snaps.session(snaps.session().name)
    talker = going_on_with_a_copy(repo, snaps, "@2")
    first.post()
    talker.turns("three")
    snaps.apply(first.plan_purge(records=["@2"]))
    assert "CANARY" not in private_objects(repo)
    assert said(snaps.session(), "@1") == ["ask three", "answer three"]


def test_a_rewind_that_cannot_take_the_conversation_changes_no_file(repo, snaps):
    talker = Talker(repo).turns("one", "two")
    talker.send(events.PROMPT, prompt="never written down")
    files, session = repo.files(), snaps.session()
    refusal("no-conversation", session.plan_rewind, "@3", conversation=True)
    refusal("bad-usage", session.plan_rewind, "pre", conversation=True)
    refusal("bad-usage", session.plan_rewind, "@2", paths=["a"], conversation=True)
    plan = session.plan_rewind("@2", conversation=True)
    taken = Path(plan.conversation.path)
    taken.parent.mkdir(parents=True)
    taken.write_text("theirs")
    with pytest.raises(Exception, match="exists"):
        snaps.apply(plan)
    assert (repo.files(), taken.read_text()) == (files, "theirs")
    taken.unlink()
    repo.write("a", "changed since the plan")
    refusal("stale-plan", snaps.apply, plan)
    assert not taken.exists()


def test_unasked_no_word_of_a_conversation_is_in_the_repository_or_sent(repo, snaps):
    talker = Talker(repo).turns("CANARY", output="CANARY")
    snaps.session().save(snaps.session().draft(snaps.template() + BRIEF), unattended=True)
    plan = repo.snap("push", "--conversation", "--dry-run").out
    assert "every prompt" in plan and "claude, 1 turn" in plan
    repo.snap("push", "--yes")
    talker.send(events.PROMPT, prompt="CANARY")
    assert "CANARY" not in all_objects(repo) + all_objects(repo, "../origin.git")
    other = repo.clone("other")
    name = other.snaps.fetch().sessions[0].session
    assert (
        "push --conversation"
        in refusal("no-conversation", other.snaps.session(name).plan_resume, conversation=True).hint
    )


@pytest.mark.parametrize("way", [(), ("--bundle", "../work.bundle")])
def test_it_travels_on_request_and_stays_private_there(repo, snaps, way):
    talker = Talker(repo).turns("one", output="CANARY")
    talker.note("permission-mode", "bypassPermissions")
    talker.turns("two")
    name, other = snaps.session().name, repo.clone("other")
    repo.snap("push", "--conversation", "--yes", *way)
    assert "CANARY" not in all_objects(repo)
    assert "with its conversation" in other.snap("fetch", *way[1:]).out
    assert "CANARY" not in all_objects(other) and not (Path.home() / ".claude").exists()
    assert said(other.snaps.session(name), "@2") == ["ask two", "answer two"]
    done = other.snap("resume", name, "--conversation", "--yes", "--json")
    copy = Path(done.json["conversation"]["path"]).read_text()
    assert "CANARY" in copy and "bypassPermissions" not in copy and "only one that you trust" in done.err
    assert {json.loads(line)["cwd"] for line in copy.splitlines()} == {str(other.path)}
    assert other.read("a") == repo.read("a") and other.snaps.fsck().ok
    other.snaps.session(name).purge()
    assert "CANARY" not in private_objects(other)


@pytest.mark.slow
@pytest.mark.parametrize("part", [["--record", "@1"], []])
def test_a_purge_tells_how_to_remove_a_pushed_conversation(repo, snaps, part):
    Talker(repo).turns("CANARY", "two")
    name = snaps.session().name
    repo.snap("push", "--yes")
    assert "warning" not in repo.snap("purge", name, *part, "--dry-run").out
    repo.snap("push", "--conversation", "--yes")
    command = repo.snap("purge", name, *part, "--yes").out.partition("git snap ")[2].partition("\n")[0]
    assert command == f"push --delete {name}"
    repo.snap(*command.split(), "--yes")
    assert not repo.git("ls-remote", "origin", "refs/snapshots/*")


def test_a_later_push_sends_what_is_new_and_delete_takes_it_away(repo, snaps):
    talker, other = Talker(repo).turns("one", output="x" * 200_000), repo.clone("other")
    snaps.apply(snaps.plan_push(conversation=True))
    other.snaps.fetch()
    assert snaps.plan_push(conversation=True).sessions[0].status == "up-to-date"
    talker.turns("two")
    snaps.apply(snaps.plan_push())
    name = other.snaps.fetch().sessions[0].session
    assert "ends with @1" in other.snaps.session(name).plan_resume(conversation=True).warnings[0]
    plan = snaps.plan_push(conversation=True)
    assert plan.size_bytes < 10_000
    snaps.apply(plan)
    assert [other.snaps.fetch().sessions[0].status for _ in range(2)] == ["updated", "up-to-date"]
    assert said(other.snaps.session(name), "@2")[0] == "ask two"
    repo.git("--git-dir=../origin.git", "fsck", "--strict")
    snaps.apply(snaps.plan_push(delete=True))
    assert not repo.git("ls-remote", "origin", "refs/snapshots/*")


def test_the_gate_reads_through_json_escapes(repo, snaps):
    token = "ghp" + "_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0hJ3kL6"
    Talker(repo).turns("one").turns("two", output=json.dumps(f"{'filler ' * 200_000}\n{token}\n"))
    refused = repo.snap("push", "--conversation", "--yes", code=1)
    assert "at @2" in refused.err and "leave out --conversation" in refused.err and token not in refused.err
    assert token not in all_objects(repo) + all_objects(repo, "../origin.git")
    assert not snaps.plan_push().findings


def test_a_fetched_one_has_no_say_in_where_it_is_written(repo, snaps, monkeypatch):
    (repo.path / "sub").mkdir()
    talker = Talker(repo)
    talker.id = "../../elsewhere"
    talker.begin("one")
    talker.send(events.TURN_END, launch_folder=str(repo.path / "sub"))
    snaps.apply(snaps.plan_push(conversation=True))
    other = repo.clone("other")
    (other.path / "sub").symlink_to(Path.home())
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(Path.home() / "own"))
    name = other.snaps.fetch().sessions[0].session
    copy = other.snaps.session(name).plan_resume(conversation=True).conversation
    path = Path(copy.path)
    assert (path.parents[1], path.parent.name[-6:]) == (Path.home() / "own/projects", "-other")
    assert copy.command == f"claude --resume {uuid.UUID(path.stem)}"
