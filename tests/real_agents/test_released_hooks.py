"""The hooks that version 1.0 installed see few tool calls, and must still record whole turns."""

import json

import pytest

from tests.real_agents.scenes import TESTS, add_test, labels

_COMMON = ("SessionStart", "SessionEnd")
_USUAL = dict.fromkeys((*_COMMON, "UserPromptSubmit", "Stop", "PreCompact"), "")
RELEASED = {
    "claude": {
        **_USUAL,
        "PreToolUse": "Write|Edit|MultiEdit|NotebookEdit",
        "PostToolUse": "Bash",
        "PostToolUseFailure": "Bash",
        "StopFailure": "",
    },
    "codex": {**_USUAL, "PreToolUse": "^(apply_patch)$", "PostToolUse": "^(Bash)$"},
    "gemini": {
        **dict.fromkeys((*_COMMON, "BeforeAgent", "AfterAgent", "PreCompress"), ""),
        "BeforeTool": "^(write_file|replace)$",
        "AfterTool": "^(run_shell_command)$",
    },
}


@pytest.mark.parametrize("name", RELEASED)
def test_a_turn_is_recorded_and_undone(name, repo, start):
    add_test(repo, "d", passing=True)
    rig, before = start(name), repo.files()
    file = rig.home / f".{name}" / ("hooks.json" if name == "codex" else "settings.json")
    handlers = [{"type": "command", "command": f"git-snap hook {name} || echo '{{}}'"}]
    hooks = {
        event: [{"matcher": matcher, "hooks": handlers} if matcher else {"hooks": handlers}]
        for event, matcher in RELEASED[name].items()
    }
    file.parent.mkdir(exist_ok=True)
    file.write_text(json.dumps({**json.loads(file.read_text() if file.exists() else "{}"), "hooks": hooks}))
    tools = rig.tools
    rig.ask("Change it", tools.write("new", "new\n"), tools.shell("rm b"), tools.shell(f"cd d && {TESTS}"))
    assert (labels(rig), [run.success for run in rig.test_runs()]) == (["Change it"], [True])
    assert repo.snaps.status().last_hook_error is None
    repo.snap("undo", "--yes")
    assert repo.files() == before
