"""Whether a shell command that an agent has finished was a test run."""

from __future__ import annotations

import contextlib
import os
import re
import shlex
from itertools import pairwise, takewhile
from typing import TYPE_CHECKING, NamedTuple

from gitsnap.recorder.events import ToolCall
from gitsnap.system.environment import Environment

if TYPE_CHECKING:
    from gitsnap.model.testing import TestSummary

_MAX_COMMAND = 20_000
_OPERATORS = "();|&\n"
# A test summary in their output is an old one, or someone else's.
_RUN_NO_TESTS = re.compile(
    r"z?cat|bat|tac|nl|less|more|head|tail|[efz]?grep|rg|ag|sed|g?awk|cut|tr|sort|uniq|wc|jq|tee|diff|strings"
    r"|echo|printf|ls|find|pwd|cd|export|set|source|\.|true|false|test|\[\[?|sleep|wait|date|which|mkdir|rm"
    r"|git|git-snap|gh|glab|curl|wget|ssh|journalctl|tmux|for|done|fi|\}"
)
_NAMES_TESTS = r"\b(?:(?:py|unit|vi|c|nex)?test|jest|mocha|prove|rspec|tox)(?![\w.-])"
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


class TestCommand(NamedTuple):
    """A script that may have run tests.

    `runner` is what may be shared of it, and `moves` are its `cd`s before the tests. Unless it
    `sets_exit_code`, the script's code is another program's, as in `pytest | grep x`.
    """

    runner: str
    moves: tuple[str, ...]
    sets_exit_code: bool

    def folder(self, start: str, environment: Environment) -> str:
        """Return the folder in which the tests ran."""
        way = os.path.join("", *(environment.expanded(move.replace("\0", "")) for move in self.moves))
        folder = os.path.join(start, way)
        # Where a call's start was not seen, an agent may name the folder that the command ended in.
        return start if start.endswith(f"/{os.path.normpath(way)}") and not os.path.isdir(folder) else folder


def test_command(call: ToolCall) -> TestCommand | None:
    """Return what the call's script says of its tests, or None if its output is no evidence."""
    steps = _steps(call.command[:_MAX_COMMAND]) if call.output else []
    runners = [index for index, step in enumerate(steps) if _may_run_tests(step)]
    if not runners or any(map(_records_itself, steps)) or any(map(_changes_files, steps[runners[-1] + 1 :])):
        return None
    moves = [step[-1] for step in steps[: runners[-1]] if step[0] == "cd" and not re.search("[$`]", step[-1])]
    return TestCommand(
        _runner([steps[index] for index in runners]), tuple(moves), runners == [len(steps) - 1]
    )


def _runner(steps: list[list[str]]) -> str:
    """Return the test command. Of several programs only the names, since any may write an ignored file."""
    if len(steps) > 1:
        return "; ".join(f"{step[0]} ..." if step[1:] else step[0] for step in steps)
    return shlex.join(takewhile(lambda word: not re.match(r"\d?[<>]", word), steps[0]))


def _steps(command: str) -> list[list[str]]:
    """Return the simple commands of a script, each from its program's name on."""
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
    """Return whether it rewrites files, as the last step of `git stash; pytest; git stash pop` does."""
    if step[0] == "git":
        return not _MOVES_FILES.isdisjoint(step[1:2])
    return step[0] == "sed" and any(word.startswith(("-i", "--in-place")) for word in step)


def summary_of(call: ToolCall) -> TestSummary | None:
    """Return the counts in a call's output, if it ran tests. A failure counts even if they were cut off."""
    tests = test_command(call)
    if tests is None:
        return None
    from gitsnap.model.testing import TestSummary  # loads the result classes
    from gitsnap.results.logs import LogReader  # loads every parser

    reader = LogReader()
    reader.feed(call.output.encode())
    summary = reader.finish()
    if summary is None and call.shortened and call.exit_code and re.search(_NAMES_TESTS, tests.runner):
        return TestSummary(type="unknown", total=0, passed=0, failed=0, skipped=0, aborted=True)
    return summary
