"""Whether a shell command that an agent has finished was a test run."""

from __future__ import annotations

import contextlib
import json
import os
import re
import shlex
from itertools import pairwise, takewhile
from typing import NamedTuple

from gitsnap.agents.events import Event, text_at
from gitsnap.model.testing import TestSummary

_MAX_COMMAND = 20_000
_OPERATORS = "();|&\n"
# A test summary in their output is an old one, or someone else's.
_RUN_NO_TESTS = re.compile(
    r"z?cat|bat|tac|nl|less|more|head|tail|[efz]?grep|rg|ag|sed|g?awk|cut|tr|sort|uniq|wc|jq|tee|diff|strings"
    r"|echo|printf|ls|find|pwd|cd|export|set|source|\.|true|false|test|\[\[?|sleep|wait|date|which|mkdir|rm"
    r"|git|git-snap|gh|glab|curl|wget|ssh|journalctl|tmux|for|done|fi|\}"
)
_PREFIX = re.compile(
    r"\w+=.*|-.*|[\d.]+[smh]?|env|time|timeout|nice|sudo|xargs|if|then|else|do|while|!|\{", re.S
)
_MOVES_FILES = {
    "stash",
    "checkout",
    "switch",
    "restore",
    "reset",
    "apply",
    "revert",
    "merge",
    "pull",
    "rebase",
}
_HERE_DOCUMENT = r"""(?ms)<<-?[ \t]*['"]?(\w+)['"]?([^\n]*)\n.*?(?:^[ \t]*\1$|\Z)"""
_EXIT_LINE = {
    "claude": r"\AExit code (\d{1,3})\b",
    "codex": r"\A(?:.*\n){0,3}?(?:Process exited with code|Exit code:) (\d{1,3})\b",
    "gemini": r"(?m)^Exit Code: (\d{1,3})$",
}


class ObservedRun(NamedTuple):
    """`runner` is what may be shared of the `command`."""

    folder: str
    command: str
    runner: str
    summary: TestSummary
    exit_code: int | None


def observed_run(event: Event) -> ObservedRun | None:
    command = event.text("tool_input", "command")
    steps = _steps(command[:_MAX_COMMAND])
    runners = [index for index, step in enumerate(steps) if _may_run_tests(step)]
    if not runners or any(map(_records_itself, steps)) or any(map(_changes_files, steps[runners[-1] + 1 :])):
        return None
    output = _output(event)
    if not output:
        return None
    from gitsnap.results.logs import LogReader

    reader = LogReader()
    reader.feed(output.encode())
    if (summary := reader.finish()) is None:
        return None
    folder = event.folder
    moves = [step[-1] for step in steps[: runners[-1]] if step[0] == "cd" and not re.search("[$`]", step[-1])]
    for move in filter(None, (event.text("tool_input", "dir_path"), *moves)):
        folder = os.path.join(folder, os.path.expanduser(move.replace("\0", "")))
    # The code of `pytest | grep x` or `pytest && ruff check` says nothing about the tests.
    exit_code = _exit_code(event, output) if runners == [len(steps) - 1] else None
    return ObservedRun(folder, command, _runner([steps[index] for index in runners]), summary, exit_code)


def _runner(steps: list[list[str]]) -> str:
    """Of several programs, any may have been writing an ignored file, so only their names are given."""
    if len(steps) > 1:
        return "; ".join(f"{step[0]} ..." if step[1:] else step[0] for step in steps)
    return shlex.join(takewhile(lambda word: not re.match(r"\d?[<>]", word), steps[0]))


def _steps(command: str) -> list[list[str]]:
    """The simple commands of a script, each from its program's name on."""
    script = re.sub(_HERE_DOCUMENT, r"\2", command).replace("\\\n", " ")
    script = re.sub(r"(?m)^[ \t]*#.*|\d?[<>]&[\d-]|&(?=>)", "", script)
    lexer = shlex.shlex(script, posix=True, punctuation_chars=_OPERATORS)
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t\r", True, ""
    steps: list[list[str]] = [[]]
    with contextlib.suppress(ValueError):  # an open quote: what came before it still counts
        for word in lexer:
            if not word.strip(_OPERATORS):
                steps += [[]] if word else []
            elif steps[-1] or not _PREFIX.fullmatch(word):
                steps[-1].append(word)
    return [inner for step in steps if step for inner in _unwrapped(step)]


def _unwrapped(step: list[str]) -> list[list[str]]:
    is_shell = os.path.basename(step[0]) in ("sh", "bash", "zsh")
    return _steps(step[2]) if is_shell and step[2:] and step[1] in ("-c", "-lc", "-ec") else [step]


def _may_run_tests(step: list[str]) -> bool:
    program = re.sub(r"^(?:/usr)?/bin/", "", step[0])  # ./test is a script of the project's
    shows_logs = program in ("docker", "podman", "kubectl") and "logs" in step[1:3]
    return not (_RUN_NO_TESTS.fullmatch(program) or shows_logs)


def _records_itself(step: list[str]) -> bool:
    words = [os.path.basename(word) for word in step]
    return any(word in ("snap", "git-snap") and after == "test" for word, after in pairwise(words))


def _changes_files(step: list[str]) -> bool:
    """After `git stash; pytest; git stash pop`, the present tree is not the tested one."""
    if step[0] == "git":
        return not _MOVES_FILES.isdisjoint(step[1:2])
    return step[0] == "sed" and any(word.startswith(("-i", "--in-place")) for word in step)


def _response(event: Event) -> object:
    if event.agent != "cursor":
        return event.payload.get("tool_response")
    try:
        return json.loads(event.text("tool_output"))
    except (ValueError, RecursionError):
        return event.text("tool_output")


def _output(event: Event) -> str:
    """Empty if the command was cut short."""
    response = _response(event)
    if event.payload.get("is_interrupt") or (isinstance(response, dict) and response.get("interrupted")):
        return ""
    if event.agent == "gemini":
        return text_at(response, "llmContent").partition("Output: ")[2]
    streams = (text_at(response, name) for name in ("stdout", "stderr", "output"))
    return "\n".join(
        filter(None, (text_at(response), *streams, event.text("error"), event.text("error_message")))
    )


def _exit_code(event: Event, output: str) -> int | None:
    """Claude Code and Gemini mention only a failure's code. Codex may mention none."""
    if event.name == "PostToolUse" and event.agent == "claude":
        return 0
    response = _response(event)
    if isinstance(response, dict) and type(code := response.get("exitCode")) is int and 0 <= code < 256:
        return code
    codes = re.findall(_EXIT_LINE[event.agent], output) if event.agent in _EXIT_LINE else []
    return int(codes[-1]) if codes else 0 if event.agent == "gemini" else None
