"""Several conversations in one work tree, and those that were killed."""

import contextlib
import json
import os
import subprocess
import sys
import time

import pytest

from gitsnap.recorder import events
from gitsnap.repo.state_files import AGENT_PROCESS
from tests.steps.agent import Agent

pytestmark = pytest.mark.slow

_PROGRAM = (
    "import subprocess as s, sys; s.run(['git-snap', 'hook', 'claude'], input=sys.argv[1].encode()); input()"
)


def turn(agent, path):
    agent.prompt(f"write {path}")
    agent.write(path, "new\n")
    agent.stop()


def meant(repo):
    """The sessions that the commands take when none is named."""
    session = repo.snaps.session()
    return {
        repo.snaps.status().session.name,
        session.report().session,
        session.log()[0].session,
        session.show("@1").session,
        repo.snap("undo", "-n").out.split()[1].partition("/")[0],
    }


@contextlib.contextmanager
def mortal(repo):
    """An agent with a process of its own, which is killed at the end of the block."""
    start = json.dumps({"session_id": "mortal", "cwd": str(repo.path), "hook_event_name": "SessionStart"})
    command = [sys.executable, "-c", _PROGRAM, start]
    with subprocess.Popen(command, cwd=repo.path, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        try:
            yield Agent(repo, "mortal")
        finally:
            process.kill()


def test_every_command_means_the_conversation_that_was_prompted_last(repo):
    first, second = Agent(repo), Agent(repo, "second")
    turn(first, "one")
    turn(second, "two")
    second.send(events.END)
    assert meant(repo) == {second.session.name}
    assert repo.snap("log").out.startswith(
        f"Session {second.session.name}; also open: {first.session.name}\n"
    )
    turn(first, "three")
    assert meant(repo) == {first.session.name}
    assert repo.snap("log").out.startswith(f"Session {first.session.name}\n@2")


def test_a_helper_hands_back_to_the_conversation_that_it_ran_in(repo):
    first, helper = Agent(repo), Agent(repo, "helper")
    first.prompt()
    first.write("one", "new\n")
    turn(helper, "two")
    helper.send(events.END)
    first.stop()
    assert meant(repo) == {first.session.name}
    repo.snap("undo", "--yes")
    plan = repo.snap("undo", "-n")
    assert plan.out.startswith(f"Undo {helper.session.name}/@1")
    assert "back into another session" in plan.out


def test_a_prompt_does_not_take_the_post_from_a_session_opened_by_hand(repo):
    agent = Agent(repo)
    turn(agent, "one")
    repo.snap("pre", "mine")
    turn(agent, "two")
    assert repo.snaps.session().post().session == "mine"


def test_status_and_report_agree_on_the_session_around_a_run(repo, session):
    repo.snap("run", "-s", "helper", "--", "true")
    assert repo.snaps.status().session.name == repo.snaps.session().report().session == "S"
    assert repo.snap("log").out == "Session helper; also open: S\n"


def test_a_killed_agent_is_not_at_work_and_in_nobodys_way(repo):
    with mortal(repo) as killed:
        killed.prompt()
        killed.write("half", "done\n")
        killed.begin(tool="Bash", command="make")
        assert [info.working for info in repo.snaps.overview()] == [True]
    assert [info.working for info in repo.snaps.overview()] == [False]
    heir = Agent(repo, "heir")
    heir.send(events.START)
    heir.prompt()
    heir.shell("echo more >>b")
    heir.stop()
    assert heir.steps() == [("agent", "b")]
    assert heir.session.report().overlapping_sessions == ()
    assert meant(repo) == {heir.session.name}
    assert "Also open" not in repo.snap("status").out
    status = repo.snap("status", "--json").json
    assert status["openSessions"] == [heir.session.name, killed.session.name]
    assert status["abandonedSessions"] == [killed.session.name]


@pytest.mark.parametrize("then", ["undo", "prompt", "exit", "heir", "call", "stop"])
def test_what_the_user_saves_after_a_command_was_cut_off_is_not_the_agents(repo, then):
    with mortal(repo) as agent:
        agent.prompt()
        agent.begin(tool="Bash", command="make")
        repo.sh("echo agent >half; rm d/c")
        time.sleep(2.1)
        repo.sh("echo user >mine; rm b")
        if then == "prompt":
            agent.prompt()
        elif then == "exit":
            agent.send(events.END)
        elif then == "call":  # it was refused, and the agent went on
            agent.shell("true")
        elif then == "stop":
            agent.stop()
    if then == "heir":
        Agent(repo, "heir").send(events.START)
    assert [kept.path for kept in agent.undo("@1").kept] == ["b", "mine"]
    assert repo.git("status", "--porcelain", "-uall").split() == ["D", "b", "??", "mine"]


def test_a_long_commands_changes_are_the_agents_once_it_ends(repo):
    agent = Agent(repo)
    agent.prompt()
    call = agent.begin(tool="Bash", command="make")
    time.sleep(2.1)
    repo.write("late", "1")
    assert f"git snap undo --all {agent.session.name}/@1" in repo.snap("undo", "-n", code=1).err
    agent.finish(call)
    agent.stop()
    assert agent.steps() == [("agent", "late")]


@pytest.mark.parametrize("looked", [False, True])
def test_what_the_user_saves_while_a_call_waits_for_approval_is_not_the_agents(repo, looked):
    agent = Agent(repo)
    agent.prompt()
    call = agent.begin(tool="Bash", command="make")
    time.sleep(2.1)
    repo.write("mine", "1")
    if looked:
        repo.snap("undo", "-n", code=1)
    time.sleep(3.1)
    repo.sh("echo 1 >built; mv d e")
    agent.finish(call, duration_ms=50)
    agent.stop()
    assert sorted(agent.steps()) == [("agent", "built", "d/c", "e/c"), ("uncertain", "mine")]


def test_a_long_command_keeps_its_work_though_another_call_or_a_stop_comes_first(repo):
    agent = Agent(repo)
    agent.prompt()
    call, began = agent.begin(tool="Bash", command="make"), time.monotonic()
    time.sleep(2.1)
    repo.write("late", "1")
    agent.shell("true")
    agent.stop()
    agent.finish(call, duration_ms=int((time.monotonic() - began) * 1000))
    agent.stop()
    assert agent.steps() == [("agent", "late")]


def test_what_a_killed_agent_did_meanwhile_is_an_overlap(repo):
    other = Agent(repo)
    with mortal(repo) as killed:
        killed.prompt()
        other.prompt()
        killed.shell("echo more >>b")
    assert other.session.report().overlapping_sessions == (killed.session.name,)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has namespaces")
def test_an_agent_in_a_container_is_dead_only_to_the_host_and_only_once_killed(repo):
    with mortal(repo) as agent, repo.opened() as opened:
        agent.prompt()
        noted = opened.state(AGENT_PROCESS, repo.snaps.sessions()[0].uid)
        began = noted.text().partition("\0")[0].split()[1]
        noted.write(f"7 {began}\0pid:[1]")
        assert [info.working for info in repo.snaps.overview()] == [True]
        noted.write(f"7 {'9' * 18}\0pid:[1]")
        on_the_host = os.readlink("/proc/self/ns/pid") == "pid:[4026531836]"
        assert [info.working for info in repo.snaps.overview()] == [not on_the_host]


@pytest.mark.parametrize("command", ["/compact", "/compress", "/compact keep the plan"])
def test_a_command_to_compact_is_no_turn_and_takes_no_claim_back(repo, command):
    agent = Agent(repo)
    agent.prompt("first")
    agent.write("a", "new\n")
    agent.stop("All tests pass.")
    agent.prompt(command)
    agent.stop("A summary.")
    agent.prompt("/compaction is slow")
    rows = agent.session.log()
    assert [(row.ref, row.label) for row in rows] == [("@2", "/compaction is slow"), ("@1", "first")]
    assert "claim-unsupported" in [flag.code for flag in rows[1].flags]


def test_an_agent_with_nothing_to_undo_is_told_how_to_reach_another_session(repo):
    earlier, later = Agent(repo), Agent(repo, "second")
    earlier.prompt()
    earlier.write("a", "changed\n")
    earlier.stop()
    later.prompt()
    refused = repo.snap("undo", "--yes", env={"ANY_SESSION_ID": "second"}, code=1)
    assert f"only in its own session, {later.session.name}; name another with -s" in refused.err
