"""Orders of events that the real agents cannot be made to send on cue."""

from datetime import datetime, timezone

import pytest

from tests.agents.players import FAILING, PASSING, Claude, Gemini
from tests.support import Repo

pytestmark = pytest.mark.slow


def bash(command, call="call"):
    return {"tool_name": "Bash", "tool_input": {"command": command}, "tool_use_id": call}


def in_background(agent, output, code, meanwhile):
    log = agent.repo.path.parent / "output"
    log.write_text(output)
    agent.send("PreToolUse", **bash("pytest"))
    agent.send("PostToolUse", **bash("pytest"), tool_response={"stdout": "", "backgroundTaskId": "b"})
    agent.stop()
    agent.repo.sh(meanwhile)
    fields = {"tool-use-id": "call", "output-file": log, "summary": f"Background command (exit code {code})"}
    agent.prompt("<task-notification>" + "".join(f"<{tag}>{text}</{tag}>" for tag, text in fields.items()))


def test_a_background_pass_counts_only_if_the_files_stood_still(repo):
    agent = Claude(repo)
    agent.prompt("test")
    in_background(agent, PASSING, 0, "true")
    in_background(agent, FAILING, 1, "echo 1 > a")
    in_background(agent, PASSING, 0, "echo 2 > a")
    session = repo.snaps.session()
    assert [run.success for run in session.records(kind="test")] == [True, False, True]
    assert session.report().verdict.state == "stale"
    assert len(session.records(kind="turn")) == 1


def test_a_subagents_call_that_spans_the_stop_is_undone_with_the_turn(repo):
    agent, before = Claude(repo), repo.files()
    agent.prompt("delegate")
    agent.send("PreToolUse", **bash("first", "first"))
    agent.send("PostToolUse", **bash("first", "first"))
    agent.send("PreToolUse", **bash("make"), agent_id="helper")
    repo.write("a", "early\n")
    agent.stop()
    repo.write("b", "late\n")
    agent.send("PostToolUse", **bash("make"), agent_id="helper")
    repo.snap("undo", "--yes")
    assert repo.files() == before


def test_only_a_prompt_with_a_new_id_begins_a_turn(repo):
    agent = Claude(repo)
    for text, request in (("one", "1"), ("and also", "1"), ("two", "2")):
        agent.prompt(text, prompt_id=request)
    assert [turn.message for turn in repo.snaps.session().records(kind="turn")] == ["two", "one"]


def test_a_work_tree_that_was_only_visited_is_posted_at_the_end(repo):
    agent, linked = Claude(repo), Repo(repo.path / "inner")
    agent.env = {"CLAUDE_PROJECT_DIR": str(repo.path)}
    agent.prompt("visit")
    repo.git("worktree", "add", "-q", "inner")
    agent.send("PreToolUse", **bash("make"), cwd=str(linked.path))
    agent.end()
    assert [session.state for session in repo.snaps.sessions()] == ["closed", "closed"]
    assert repo.snaps.session().report().files == ()


@pytest.mark.parametrize(
    ("events", "turns"),
    [
        ("start prompt prompt", 1),
        ("prompt late-start prompt", 1),  # it does not wait for its start hooks
        ("start prompt start prompt", 2),  # resumed after a crash
        ("start end prompt prompt", 2),  # inside an editor, which tells of no start
    ],
)
def test_geminis_untyped_prompts_continue_a_turn_only_within_one_run(repo, events, turns):
    agent, transcript = Gemini(repo), str(repo.path.parent / "chats/none.jsonl")
    launched = datetime.now(timezone.utc)
    for number, event in enumerate(events.split()):
        if event == "prompt":
            agent.prompt(f"Prompt {number}", transcript_path=transcript)
        elif event == "end":
            agent.end()
        else:
            agent.start(timestamp=(datetime.now(timezone.utc) if event == "start" else launched).isoformat())
    assert len(repo.snaps.session().records(kind="turn")) == turns
