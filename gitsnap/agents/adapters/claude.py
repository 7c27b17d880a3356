"""Claude Code."""

import os
import re
from collections.abc import Mapping
from typing import ClassVar

from gitsnap.agents.adapter import Adapter, Placement, Scope, skill_in
from gitsnap.agents.payload import Payload, file_end
from gitsnap.recorder.events import (
    AFTER_TOOL,
    BEFORE_TOOL,
    END,
    FAILURE,
    LEFT_WORK_TREE,
    TURN_END,
    Event,
    ToolCall,
)

_NOTIFICATION = "<task-notification>"
_SHORTENED = r"\[\d+ characters truncated\]"


def _tagged(text: str, tag: str) -> str:
    return text.partition(f"<{tag}>")[2].partition(f"</{tag}>")[0]


class Claude(Adapter):
    name = "claude"
    edit_tools = ("Write", "Edit", "MultiEdit", "NotebookEdit")
    shell_tools = ("Bash",)
    reading_tools = (
        *("Read", "Glob", "Grep", "LSP", "WebFetch", "WebSearch", "ToolSearch", "Skill", "ReportFindings"),
        *("TodoWrite", "TaskCreate", "TaskGet", "TaskList", "TaskUpdate", "TaskOutput", "TaskStop"),
        *("Agent", "Task", "Workflow", "ListAgents", "SendMessage", "ScheduleWakeup"),
        *("AskUserQuestion", "EnterPlanMode", "ExitPlanMode", "EnterWorktree"),
    )
    context_bytes = 9500
    events: ClassVar[Mapping[str, str]] = {
        **Adapter.events,
        "PostToolUseFailure": AFTER_TOOL,
        "StopFailure": TURN_END,
        "SubagentStop": END,
    }

    def parse(self, payload: Payload) -> Event | None:
        event = super().parse(payload)
        if event is None:
            return None
        # After either of these the work tree may be removed, and then its session could never be posted.
        if event.name == "SubagentStop":
            has_its_own = os.path.basename(event.folder) == f"agent-{payload.text('agent_id')}"
            return event._replace(cause=LEFT_WORK_TREE) if has_its_own else None
        if event.call.tool == "ExitWorktree":
            return event._replace(kind=END, cause=LEFT_WORK_TREE) if event.kind == BEFORE_TOOL else None
        if event.name == "StopFailure":
            return event._replace(cause=FAILURE)
        notified = event.prompt.lstrip().startswith(_NOTIFICATION)
        return event._replace(continues=notified, request=payload.text("prompt_id"))

    def implied(self, payload: Payload, event: Event) -> list[Event]:
        ended = []
        for notice in event.prompt.split(_NOTIFICATION)[1:] if event.continues else ():
            summary = _tagged(notice, "summary")
            if summary.startswith("Background command"):
                code = re.search(r"exit code (\d{1,3})\)?$", summary)  # one that was killed has none
                call = ToolCall(
                    id=_tagged(notice, "tool-use-id"),
                    tool="Bash",
                    output=file_end(_tagged(notice, "output-file")) if code else "",
                    exit_code=int(code[1]) if code else None,
                )
                ended.append(event._replace(kind=AFTER_TOOL, prompt="", call=call))
        return ended

    def launch_folder(self, payload: Payload) -> str:
        return payload.variables.get("CLAUDE_PROJECT_DIR", "")

    def tool_call(self, payload: Payload, kind: str, folder: str) -> ToolCall:
        call = super().tool_call(payload, kind, folder)
        if payload.text("tool_response", "backgroundTaskId"):
            return call._replace(output="", exit_code=None, still_running=True)
        kept_in = payload.text("tool_response", "persistedOutputPath")
        if whole := call.output and file_end(kept_in):
            return call._replace(output=whole)
        # Of a failure's long output it keeps no file.
        return call._replace(shortened=bool(kept_in or re.search(_SHORTENED, payload.text("error"))))

    def exit_code(self, payload: Payload, output: str) -> int | None:
        if payload.text("hook_event_name") == "PostToolUse":  # a failure has an event of its own
            return 0
        return int(found[1]) if (found := re.match(r"Exit code (\d{1,3})\b", output)) else None

    def settings_folder(self, scope: Scope) -> str:
        return (not scope.project and scope.variables.get("CLAUDE_CONFIG_DIR")) or f"{scope.top}/.claude"

    def placements(self, scope: Scope) -> list[Placement]:
        folder = self.settings_folder(scope)
        own = f"{folder if scope.variables.get('CLAUDE_CONFIG_DIR') else scope.home}/.claude.json"
        return [
            skill_in(folder),
            Placement("hooks", f"{folder}/settings.json", "hook-groups"),
            Placement("mcp", f"{scope.project}/.mcp.json" if scope.project else own, "json-servers"),
        ]


ADAPTER = Claude()
