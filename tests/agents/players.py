"""Stand-ins for the agents: each sends its own payloads to the commands exactly as installed."""

import json
import re
from pathlib import Path

from tests.watcher.watching import WITH_WATCHER

FAILING = "F.\nFAILED test_a.py::test_one - assert 0\n1 failed, 1 passed in 0.01s\n"
PASSING = "..\n2 passed in 0.01s\n"
SETTINGS = {
    "claude": ".claude/settings.json",
    "codex": ".codex/hooks.json",
    "gemini": ".gemini/settings.json",
}


def context_of(reply):
    return reply.get("hookSpecificOutput", {}).get("additionalContext", "")


class Claude:
    name = "claude"
    prompt_event, stop_event, compact_event = "UserPromptSubmit", "Stop", "PreCompact"
    hook_folder = "" if WITH_WATCHER else ".."  # a hook looks for the watcher from its own folder

    def __init__(self, repo, conversation="first"):
        self.repo, self.conversation, self.env = repo, conversation, {}
        settings = Path.home() / SETTINGS[self.name]
        if not settings.exists():
            repo.snap("install", self.name, "--hooks")
        self.hooks = json.loads(settings.read_text())["hooks"]

    def command(self, event, tool=""):
        (group,) = self.hooks[event]
        assert re.search(group.get("matcher", ""), tool)
        return group["hooks"][0]["command"]

    def payload(self, event, **fields):
        common = {"session_id": self.conversation, "cwd": str(self.repo.path), "hook_event_name": event}
        return json.dumps({**common, **fields})

    def send(self, event, *, warns=False, **fields):
        command = self.command(event, fields.get("tool_name") or fields.get("trigger", ""))
        result = self.repo.run(
            "sh", "-c", command, stdin=self.payload(event, **fields), env=self.env, cwd=self.hook_folder
        )
        assert (result.code, result.err) == (0, "")
        assert set(result.json) <= {"systemMessage", "hookSpecificOutput"}
        assert ("systemMessage" in result.json) == warns, result.out
        return result.json

    def start(self, source="startup", **fields):
        return context_of(self.send("SessionStart", source=source, **fields))

    def prompt(self, text, **fields):
        return context_of(self.send(self.prompt_event, prompt=text, **fields))

    def stop(self, **fields):
        assert self.send(self.stop_event, **fields) == {}

    def end(self, reason="other", **fields):
        self.send("SessionEnd", reason=reason, **fields)

    def clear(self):
        self.end("clear")
        self.conversation += "-cleared"
        return self.start("clear")

    def before_edit(self, path, **fields):
        tool_input = {"file_path": str(self.repo.path / path)}
        return self.send("PreToolUse", tool_name="Edit", tool_input=tool_input, **fields)

    def edit(self, path, content):
        assert self.before_edit(path) == {}
        self.repo.write(path, content)

    def failed(self, command, output):
        error = f"Exit code 1\n{output}"
        self.send("PostToolUseFailure", tool_name="Bash", tool_input={"command": command}, error=error)


class Codex(Claude):
    name = "codex"

    def clear(self):
        self.conversation += "-cleared"
        return self.start("clear")

    def patch(self, body, **fields):
        tool_input = {"command": f"*** Begin Patch\n{body}\n*** End Patch\n"}
        return self.send("PreToolUse", tool_name="apply_patch", tool_input=tool_input, **fields)

    def before_edit(self, path):
        return self.patch(f"*** Update File: {path}\n@@\n-old\n+new")

    def failed(self, command, output):
        self.send("PostToolUse", tool_name="Bash", tool_input={"command": command}, tool_response=output)


class Gemini(Claude):
    name = "gemini"
    prompt_event, stop_event, compact_event = "BeforeAgent", "AfterAgent", "PreCompress"

    def before_edit(self, path):
        return self.send("BeforeTool", tool_name="replace", tool_input={"file_path": path})

    def failed(self, command, output):
        text = f"<untrusted_context>\nOutput: {output}\nExit Code: 1\n</untrusted_context>"
        self.send(
            "AfterTool",
            tool_name="run_shell_command",
            tool_input={"command": command},
            tool_response={"llmContent": text},
        )
