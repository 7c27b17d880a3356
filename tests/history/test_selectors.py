import time

import pytest

from gitsnap.repo.caller import Caller
from gitsnap.store.records import FileStep, Side, StepLog, StepPart
from gitsnap.store.selectors import resolve
from gitsnap.store.steps import append_steps
from tests.steps.agent import Agent
from tests.support import refusal


def test_messages_and_last(repo, snaps, session):
    repo.write("a", "one\n")
    session.checkpoint(message="fix: a/b")
    repo.write("a", "two\n")
    assert repo.snap("show", "fix: a/b:a").out == repo.snap("show", "S/fix: a/b:a").out == "one\n"
    assert repo.snap("show", "fix: a/b", "--json").json["kind"] == "checkpoint"
    assert session.read("last:a") == b"two\n" and b"-one\n+two" in session.diff("fix: a/b", "last")
    refusal("bad-usage", session.plan_rewind, "last")
    session.post()
    repo.write("a", "three\n")
    assert session.read("last:a") == b"two\n"
    snaps.apply(session.plan_rewind("fix: a/b"))
    assert repo.read("a") == "one\n"


def test_an_unknown_or_ambiguous_selector_lists_the_nearest(repo, session):
    session.checkpoint(message="before the refactor")
    for verb in ("show", "diff", "rewind", "undo"):
        assert "'before the refactor'" in repo.snap(verb, "before teh refactor", code=1).err
    assert "nearest are last" in repo.snap("diff", "lats", code=1).err
    second = session.checkpoint(message="before the refactor")
    assert second.id in refusal("ambiguous-record", session.show, "before the refactor").hint


def test_two_sessions_point_to_their_lasts(repo, snaps):
    for name in "AB":
        opened = snaps.pre(name)
        repo.write("a", f"{name}\n")
        opened.post()
    assert "git snap diff A/last B/last" in repo.snap("diff", "A", "B").err
    assert "-A\n+B" in repo.snap("diff", "A/last", "B/last").out


@pytest.mark.parametrize(
    "options",
    [
        ("-S", "hush"),
        ("-Shush",),
        ("--src-prefix", "old/"),
        ("--anchored", "a"),
        ("--stat-width", "40"),
        ("-pG", "h"),
    ],
)
def test_diff_passes_on_options_with_values(repo, session, options):
    repo.write("a", "hush\n")
    assert repo.snap("diff", *options).out == repo.git("diff", *options) + "\n"


def test_a_time_finds_a_step(repo):
    agent = Agent(repo)
    agent.prompt()
    agent.write("a", "first\n")
    at = f"{int(time.time())} +0000"
    time.sleep(1.01 - time.time() % 1)
    agent.write("a", "second\n")
    agent.stop()
    assert repo.snap("show", "--at", at, ":a").out == "first\n"
    assert "-first\n+second" in repo.snap("diff", "--at", at).out
    assert "not a time" in repo.snap("diff", "--at", "whenever", code=2).err
    assert "/pre" in repo.snap("rewind", "--at", "2 days ago", code=1).err
    repo.snap("rewind", "--at", at, "--yes")
    assert repo.read("a") == "first\n"


def test_a_time_finds_a_step_that_belongs_to_no_turn(repo, snaps, session):
    blobs = [repo.git("hash-object", "-w", "--stdin", stdin=text) for text in ("a\n", "typed\n")]
    change = FileStep("a", *(Side(0o100644, oid) for oid in blobs))
    with repo.opened() as opened:
        pre = resolve(opened, Caller(str(repo.path)), "pre")
        step = StepPart(pre.turn.stamp.time + 1, "outside", "", (change,))
        append_steps(opened, pre.session.uid, pre.turn.id, StepLog((step,)))
    repo.write("a", "later\n")
    assert session.read("@{now}:a") == b"typed\n" and session.show("@{now}").owner == "outside"
    snaps.apply(session.plan_rewind("@{now}"))
    assert repo.read("a") == "typed\n"
