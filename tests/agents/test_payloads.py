import io
import json
import sys

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from gitsnap.agents.adapters import ADAPTERS
from gitsnap.agents.hook import run_hook
from gitsnap.agents.payload import Payload
from gitsnap.recorder import shell
from gitsnap.recorder.events import END
from tests.agents.players import FAILING, PASSING, Claude


def call_of(agent, tool, **fields):
    return (
        ADAPTERS[agent]
        .parse(Payload({"hook_event_name": "PostToolUse", "tool_name": tool, **fields}, {}))
        .call
    )


def after(command, **response):
    response = {"stdout": PASSING, **response}
    return shell.test_command(
        call_of("claude", "Bash", tool_input={"command": command}, tool_response=response)
    )


@pytest.mark.parametrize(
    ("command", "exit_code"),
    [
        ("pytest", 0),
        ("cd d && CI=1 timeout 60 python -m pytest -k 'a|b' 2>&1", 0),
        ("./test", 0),
        ("git snap checkpoint; make check", 0),
        ("cat > t.py <<'EOF'\ndon't\nEOF\npytest", 0),
        ("pytest 2>&1 | tail -5", None),
        ("pytest > log; cat log", None),
        ("pytest && ruff check", None),
    ],
)
def test_a_test_run_and_whether_its_exit_code_counts(command, exit_code):
    assert after(command).sets_exit_code == (exit_code == 0)


@pytest.mark.parametrize(
    "command",
    [
        "cat old.log",
        "cd d; /usr/bin/grep -r 'passed; x' . 2>&1 | head",
        "# don't rerun\ntail -n 20 log",
        "bash -lc 'cat log'",
        "for f in *.log; do cat $f; done",
        "gh run view --log",
        "docker logs ci",
        "git snap test -- pytest",
        "uv run git-snap test -- pytest",
        "",
    ],
)
def test_no_evidence(command):
    assert after(command) is None


def test_other_output_and_interrupted_runs_are_no_evidence(repo):
    agent = Claude(repo)
    agent.start()
    for response in ({"stdout": "built\n"}, {"stdout": PASSING, "interrupted": True}):
        agent.send("PostToolUse", tool_name="Bash", tool_input={"command": "make"}, tool_response=response)
    assert repo.snaps.session().records(kind="test") == []


@pytest.mark.parametrize(
    ("agent", "fields"),
    [
        ("claude", {"hook_event_name": "PostToolUseFailure", "error": f"Exit code 3\n{FAILING}"}),
        ("codex", {"tool_response": f"Chunk ID: 1\nProcess exited with code 3\nOutput:\n{FAILING}"}),
        (
            "gemini",
            {
                "hook_event_name": "AfterTool",
                "tool_response": {"llmContent": f"Output: {FAILING}\nExit Code: 3"},
            },
        ),
        (
            "cursor",
            {"hook_event_name": "postToolUse", "tool_output": json.dumps({"exitCode": 3, "stdout": FAILING})},
        ),
    ],
)
def test_each_agents_way_of_reporting_a_failure(agent, fields):
    call = call_of(agent, ADAPTERS[agent].shell_tools[0], tool_input={"command": "pytest"}, **fields)
    assert (FAILING in call.output, call.exit_code) == (True, 3)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"hook_event_name": "Renamed"}, "'Renamed' is unknown"),
        ({"hook_event_name": 3}, "it has no name"),
        ({"session_id": None}, "names no conversation"),
        ({"tool_name": []}, "names no tool"),
        ({"tool_input": {"filename": "a"}}, "names no file for Edit"),
        ({"tool_name": "Bash"}, "has no command for Bash"),
    ],
)
def test_an_unknown_or_malformed_event_is_a_warning_that_status_shows(repo, fields, cause):
    sound = {"session_id": "s", "cwd": str(repo.path), "hook_event_name": "PreToolUse", "tool_name": "Edit"}
    payload = {**sound, "tool_input": {"file_path": "a"}, **fields}
    reply = repo.snap("hook", "claude", stdin=json.dumps(payload), cwd="..").json
    assert list(reply) == ["systemMessage"] and cause in reply["systemMessage"]
    agent = Claude(repo)
    agent.edit("a", "sound\n")
    assert cause in repo.snap("status").out
    agent.start()
    assert repo.snaps.status().last_hook_error is None


@pytest.mark.parametrize(
    ("agent", "fields"),
    [
        ("claude", {"hook_event_name": "PreToolUse", "tool_name": "Agent"}),
        ("claude", {"hook_event_name": "SubagentStop", "agent_id": "without a work tree"}),
        ("claude", {"hook_event_name": "subagentStop", "cursor_version": "2"}),
        ("codex", {"hook_event_name": "PreToolUse", "tool_name": "multi_agent_v1wait_agent"}),
        ("gemini", {"hook_event_name": "PreCompress", "trigger": "auto"}),
    ],
)
def test_events_that_change_nothing_record_nothing(repo, agent, fields):
    assert repo.snap("hook", agent, stdin=json.dumps({"session_id": "s", **fields})).json == {}
    assert repo.snaps.sessions() == []


def test_a_cd_counts_once_although_the_start_of_its_call_was_not_seen(repo):
    for command in ("cd d && pytest", "cd gone && pytest"):
        fields = {"tool_input": {"command": command}, "tool_response": {"stdout": PASSING}}
        Claude(repo).send("PostToolUse", tool_name="Bash", cwd=str(repo.path / "d"), **fields)
    assert [run.command for run in repo.snaps.session().records(kind="test")] == [("cd d && pytest",)]


def test_a_background_command_of_geminis_is_still_running():
    moved = "<untrusted_context>\nCommand moved to background (PID: 5). Output hidden."
    fields = {"tool_input": {"command": "make"}, "tool_response": {"llmContent": moved}}
    assert call_of("gemini", "run_shell_command", hook_event_name="AfterTool", **fields).still_running


# No slash, dot or tilde, so that no generated path leaves the test's folder.
words = st.text("ab -*\n\0\"'\\;|$é\ud800\udc80", max_size=12) | st.sampled_from(
    [
        "a",
        "d",
        "clear",
        "resume",
        "compact",
        "pytest",
        "x" * 5000,
        "*** Add File: \0\n*** Move to: b",
        FAILING,
    ]
)
junk = st.recursive(
    st.none() | st.integers() | words, lambda inner: st.lists(inner, max_size=2), max_leaves=2
)
tool_data = st.fixed_dictionaries(
    dict.fromkeys(("file_path", "command", "stdout", "llmContent"), words | junk)
)


@st.composite
def events(draw):
    protocol = draw(st.sampled_from(list(ADAPTERS.values())))
    agent = protocol.name if protocol.installable else "claude"
    # The end forks, which a test runner's process must not do.
    name = draw(st.sampled_from([name for name, kind in protocol.events.items() if kind != END]))
    optional = dict.fromkeys(("session_id", "cwd", "prompt", "source", "error", "workspace_roots"), junk)
    required = {"tool_input": tool_data | junk, "tool_response": tool_data | junk}
    payload = draw(st.fixed_dictionaries(required, optional=optional))
    tool = draw(st.sampled_from((*protocol.edit_tools, *protocol.shell_tools, "other")))
    cursor = {"cursor_version": "2"} if protocol.name == "cursor" else {}
    return agent, {**payload, **cursor, "hook_event_name": name, "tool_name": tool}


def test_no_payload_crashes_a_hook_or_changes_a_file(repo, monkeypatch, capfd):
    monkeypatch.chdir(repo.path)
    before = repo.files(), repo.users_state()

    @settings(
        derandomize=True,
        database=None,
        deadline=None,
        max_examples=40,
        suppress_health_check=list(HealthCheck),
    )
    @given(events())
    def check(event):
        agent, payload = event
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(json.dumps(payload).encode())))
        assert run_hook([agent]) == 0
        out, err = capfd.readouterr()
        assert isinstance(json.loads(out), dict)
        assert "a bug in gitsnap" not in out + err

    check()
    assert (repo.files(), repo.users_state()) == before
    repo.assert_healthy()
