"""The events that adapters make of their agents' payloads. tests/real_agents shows that these are real."""

import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gitsnap.agents.adapters import ADAPTERS
from gitsnap.agents.payload import Payload
from tests.agents.players import FAILING, PASSING

PATCH = "*** Begin Patch\n*** Update File: a\n*** Move to: b\n*** End Patch\n"


def payload(event, **fields):
    common = {"hook_event_name": event, "session_id": "one", "cwd": "/w"}
    return Payload({**common, **fields}, {"HOME": str(Path.home())})


def parse(agent, event, **fields):
    return ADAPTERS[agent].parse(payload(event, **fields))


def for_llm(text):
    return {"tool_result": {"text_result_for_llm": text}}


@pytest.mark.parametrize(
    ("agent", "tool", "tool_input", "paths"),
    [
        ("copilot", "Write", {"path": "/w/a"}, ["/w/a"]),
        ("copilot", "Edit", PATCH, ["/w/a", "/w/b"]),
        ("opencode", "edit", {"filePath": "/w/a"}, ["/w/a"]),
        ("opencode", "write", {"path": "a"}, ["/w/a"]),
        ("kilo", "apply_patch", {"patchText": PATCH}, ["/w/a", "/w/b"]),
        ("qwen", "notebook_edit", {"notebook_path": "/w/a"}, ["/w/a"]),
        ("pi", "edit", {"path": "@a"}, ["/w/a"]),
        ("pi", "write", {"path": "~/a"}, ["~/a"]),
        ("pi", "a_tool_of_an_extension", {}, []),
    ],
)
def test_a_call_names_its_files_and_has_one_id(agent, tool, tool_input, paths):
    before, after = (
        parse(agent, e, tool_name=tool, tool_input=tool_input) for e in ("PreToolUse", "PostToolUse")
    )
    assert list(before.call.paths) == [str(Path(path).expanduser()) for path in paths]
    assert before.call.id == after.call.id != ""


@pytest.mark.parametrize(
    ("agent", "result", "code"),
    [
        ("copilot", for_llm(f"{FAILING}<shellId: 0 completed with exit code 1>"), 1),
        ("copilot", for_llm(f"{FAILING}<command with shellId: 0 is still running after 30 seconds.>"), None),
        ("opencode", {"tool_response": {"output": FAILING, "exitCode": 1}}, 1),
        ("qwen", {"error": f"Command: pytest\nOutput: {FAILING}Exit Code: 1\nSignal: (none)"}, 1),
        ("qwen", {"error": f"Command: pytest\nOutput: {FAILING}", "is_interrupt": True}, None),
        ("pi", {"tool_response": {"output": f"{FAILING}\nCommand exited with code 2", "failed": True}}, 2),
        ("pi", {"tool_response": {"output": FAILING, "failed": False}}, 0),
        ("pi", {"tool_response": {"output": f"{FAILING}\nCommand aborted", "failed": True}}, None),
    ],
)
def test_only_a_command_that_came_to_its_end_has_output(agent, result, code):
    tool = ADAPTERS[agent].shell_tools[0]
    call = parse(agent, "PostToolUse", tool_name=tool, tool_input={"command": "pytest"}, **result).call
    assert (call.exit_code, FAILING in call.output) == (code, code is not None)
    assert call.still_running == ("still running" in str(result))


def test_copilot_is_told_from_claude_and_from_an_agent_in_its_shell():
    sent, fields = ADAPTERS["copilot"].sent, {"timestamp": "now"}
    assert sent(Payload(fields, {"COPILOT_CLI": "1", "COPILOT_PROJECT_DIR": "/w"}))
    assert not sent(Payload(fields, {"COPILOT_CLI": "1"}))


def test_a_copilot_subagent_works_in_its_parents_turn():
    child = {"session_id": "child", "parent_agent_id": "one"}
    assert parse("copilot", "UserPromptSubmit", **child) is parse("copilot", "Stop", **child) is None
    assert parse("copilot", "PreToolUse", tool_name="Write", **child).conversation == "one"


def test_copilots_transcript_gives_a_background_command_and_the_last_message():
    transcript = Path.home() / ".copilot/session-state/one/events.jsonl"
    transcript.parent.mkdir(parents=True)

    def note(kind, **data):
        with transcript.open("a") as file:
            print(json.dumps({"type": kind, "data": data}, separators=(",", ":")), file=file)

    running, ended = (
        "<command started in background with shellId: 7>",
        "<shellId: 7 completed with exit code 0>",
    )
    note("tool.execution_start", toolCallId="c", arguments={"command": "pytest"})
    note("tool.execution_complete", toolCallId="c", result={"content": running})
    start = parse(
        "copilot", "PostToolUse", tool_name="Bash", tool_input={"command": "pytest"}, **for_llm(running)
    )
    reading = {"tool_name": "read_bash", "tool_input": {"shellId": "7"}, **for_llm(PASSING + ended)}
    read = parse("copilot", "PostToolUse", **reading)
    assert (start.call.still_running, read.call.id, read.call.exit_code) == (True, start.call.id, 0)
    note("tool.execution_complete", toolCallId="d", result={"content": PASSING + ended})
    assert parse("copilot", "PostToolUse", **reading) is None
    assert parse("copilot", "Notification", sessionId="one", message="(shellId: 7) ended").call == read.call
    note("assistant.message", content="Done.")
    assert parse("copilot", "Stop", transcript_path=str(transcript)).message == "Done."


def test_qwen_makes_one_turn_of_a_prompt_and_ends_a_background_command_once(repo):
    runtime = Path.home() / ".qwen"
    common = {
        "cwd": str(repo.path),
        "transcript_path": f"{runtime}/projects/w/chats/one.jsonl",
        "prompt_id": "0",
    }

    transcript = Path.home() / ".qwen/projects/w/chats/one.jsonl"
    transcript.parent.mkdir(parents=True)
    transcript.write_text('{"type": "user"}\n')

    def send(event, **fields):
        assert (
            repo.snap("hook", "qwen", stdin=json.dumps(payload(event, **common, **fields).fields)).json == {}
        )

    def shell(command, background):
        call = {
            "tool_name": "run_shell_command",
            "tool_input": {"command": command, "is_background": background},
        }
        send("PreToolUse", **call)
        send("PostToolUse", **call, tool_response={"llmContent": "Background shell started." * background})
        send("UserPromptSubmit", prompt="")

    send("UserPromptSubmit", prompt="Run the tests", submitted_prompt="Run the tests")
    shell("pytest", background=True)
    folder = runtime / "tmp/hash/background-shells/one"
    folder.mkdir(parents=True)
    (folder / "shell.output").write_text(FAILING)
    (folder / "shell.status").write_text(
        json.dumps({"command": "pytest", "endTime": "now", "error": "exited with code 1"})
    )
    (folder / "half.status").write_text("{")
    shell("true", background=False)
    send("Stop")
    send("UserPromptSubmit", prompt="A hook says: go on")
    send("Stop")
    session = repo.snaps.session()
    assert [turn.message for turn in session.records(kind="turn")] == ["Run the tests"]
    assert [(run.command, run.exit_code) for run in session.records(kind="test")] == [(("pytest",), 1)]


_KEYS = st.sampled_from(["path", "command", "workdir", "directory", "shellId", "output", "is_background"])
_VALUES = st.recursive(
    st.sampled_from([None, True, 1, "", "\0", "[", "\ud800", []]), lambda v: st.dictionaries(_KEYS, v)
)
_FIELDS = ("tool_input", "tool_response", "tool_result", "prompt", "session_id", "transcript_path", "message")


@pytest.mark.parametrize("name", ADAPTERS)
@settings(max_examples=40, deadline=None, derandomize=True, database=None)
@given(data=st.data(), fields=st.fixed_dictionaries(dict.fromkeys(_FIELDS, _VALUES)))
@pytest.mark.slow
def test_fields_of_any_type_raise_nothing(name, data, fields):
    adapter = ADAPTERS[name]
    tool = data.draw(st.sampled_from([*adapter.edit_tools, *adapter.shell_tools, "read_bash"]))
    for event_name in adapter.events:
        odd = payload(event_name, tool_name=tool, **fields)
        if event := adapter.parse(odd):
            assert "\0" not in "".join((event.call.folder, *event.call.paths))
            assert adapter.implied(odd, event) == []
