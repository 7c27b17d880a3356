"""Whether a shell command that an agent has finished was a test run."""

from __future__ import annotations

import os
import re
import shlex
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

from gitsnap.recorder.events import ToolCall
from gitsnap.sessions.runners import is_test_command, may_run_tests
from gitsnap.sessions.scripts import may_succeed_regardless, simple_commands, without_redirections
from gitsnap.sessions.variables import repeats_one_suite
from gitsnap.system.environment import Environment

if TYPE_CHECKING:
    from gitsnap.model.testing import TestSummary

# Task runners say so when their command fails, even where a pipe hides the exit code.
_TASK_FAILED = r"(?m)^(?:g?make(?:\[\d+\])?: \*\*\* |npm (?:ERR!|error) )"


class TestCommand(NamedTuple):
    """A script that may have run tests.

    `runner` is what may be shared of it, and `moves` are its `cd`s before the tests. Unless it
    `sets_exit_code`, the script's code is another program's, as in `pytest | grep x`.
    """

    runner: str
    moves: tuple[str, ...]
    sets_exit_code: bool
    is_named_as_tests: bool

    def folder(self, start: str, environment: Environment) -> str:
        """Return the folder in which the tests ran."""
        way = os.path.join("", *(environment.expanded(move.replace("\0", "")) for move in self.moves))
        folder = os.path.join(start, way)
        # Where a call's start was not seen, an agent may name the folder that the command ended in.
        return start if start.endswith(f"/{os.path.normpath(way)}") and not os.path.isdir(folder) else folder


def test_command(call: ToolCall) -> TestCommand | None:
    """Return what the call's script says of its tests, or None if its output is no evidence."""
    steps = simple_commands(call.command) if call.output or call.exit_code is not None else []
    runners = [index for index, step in enumerate(steps) if may_run_tests(step)]
    if not runners or any(map(_records_itself, steps)):
        return None
    named = [index for index in runners if is_test_command(steps[index])]
    moves = [step[-1] for step in steps[: runners[-1]] if step[0] == "cd" and not re.search("[$`]", step[-1])]
    return TestCommand(
        _runner([steps[index] for index in runners]),
        tuple(moves),
        (named or runners) == [len(steps) - 1]
        and (bool(call.exit_code) or not may_succeed_regardless(call.command)),
        bool(named),
    )


def _runner(steps: list[list[str]]) -> str:
    """Return the test command. Of several programs only the names, since any may write an ignored file."""
    if len(steps) > 1:
        return "; ".join(f"{step[0]} ..." if step[1:] else step[0] for step in steps)
    return shlex.join(without_redirections(steps[0]))


def _records_itself(step: list[str]) -> bool:
    words = [os.path.basename(word) for word in step]
    return any(word in ("snap", "git-snap") and after == "test" for word, after in pairwise(words))


def has_plain_outcome(call: ToolCall, tests: TestCommand) -> bool:
    """Return whether a test command is known to have passed or failed, though no parser reads its output."""
    has_code = tests.sets_exit_code and call.exit_code is not None and not call.still_running
    return tests.is_named_as_tests and (has_code or bool(re.search(_TASK_FAILED, call.output)))


def summary_of(call: ToolCall) -> TestSummary | None:
    """Return the counts in a call's output, if it ran tests. A failure counts even if they were cut off."""
    tests = test_command(call)
    if tests is None or not call.output:
        return None
    from gitsnap.model.testing import TestSummary  # loads the result classes
    from gitsnap.results.logs import LogReader  # loads every parser

    reader = LogReader(one_suite=repeats_one_suite(call.command))
    reader.feed(call.output.encode())
    summary = reader.finish()
    if summary is None and call.shortened and call.exit_code and tests.is_named_as_tests:
        return TestSummary(type="unknown", total=0, passed=0, failed=0, skipped=0, aborted=True)
    return summary
