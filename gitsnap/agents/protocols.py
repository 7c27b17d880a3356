"""What each agent calls its events and tools. The hook reads this, and the installer writes it out."""

from __future__ import annotations

START = "start"
PROMPT = "prompt"
EDIT = "edit"
SHELL = "shell"
TURN_END = "turn-end"
COMPACT = "compact"
END = "end"


class Protocol:
    """`events` maps the agent's names to ours. `context_bytes` leaves a margin below its cap."""

    def __init__(
        self, events: dict[str, str], *, edit: tuple[str, ...], shell: tuple[str, ...], context_bytes: int
    ) -> None:
        self.events = events
        self.tools = {EDIT: edit, SHELL: shell}
        self.context_bytes = context_bytes


_CLAUDE_STYLE = {
    "SessionStart": START,
    "UserPromptSubmit": PROMPT,
    "PreToolUse": EDIT,
    "PostToolUse": SHELL,
    "Stop": TURN_END,
    "PreCompact": COMPACT,
    "SessionEnd": END,
}

PROTOCOLS = {
    "claude": Protocol(
        {**_CLAUDE_STYLE, "PostToolUseFailure": SHELL, "StopFailure": TURN_END},
        edit=("Write", "Edit", "MultiEdit", "NotebookEdit"),
        shell=("Bash",),
        context_bytes=9500,
    ),
    "codex": Protocol(_CLAUDE_STYLE, edit=("apply_patch",), shell=("Bash",), context_bytes=8000),
    "gemini": Protocol(
        {
            "SessionStart": START,
            "BeforeAgent": PROMPT,
            "BeforeTool": EDIT,
            "AfterTool": SHELL,
            "AfterAgent": TURN_END,
            "PreCompress": COMPACT,
            "SessionEnd": END,
        },
        edit=("write_file", "replace"),
        shell=("run_shell_command",),
        context_bytes=8000,
    ),
}

# Cursor runs the hooks in Claude Code's settings, and sends them payloads of its own.
CURSOR = Protocol(
    {
        "sessionStart": START,
        "beforeSubmitPrompt": PROMPT,
        "preToolUse": EDIT,
        "postToolUse": SHELL,
        "postToolUseFailure": SHELL,
        "stop": TURN_END,
        "preCompact": COMPACT,
        "sessionEnd": END,
    },
    edit=("Write", "Delete"),
    shell=("Shell",),
    context_bytes=8000,
)
