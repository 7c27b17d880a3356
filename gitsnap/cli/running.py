"""test and run: the commands that run one of the user's."""

import contextlib
import os
import sys
from collections.abc import Iterator

import click

from gitsnap.cli.common import (
    RUNS_A_COMMAND,
    command,
    json_option,
    message_option,
    session_option,
    yes_option,
)
from gitsnap.cli.opening import open_snapshots
from gitsnap.cli.terminal import say, say_json, warn
from gitsnap.render.records import recorded_run_text
from gitsnap.render.report import report_text

_command_argument = click.argument(
    "words", metavar="-- COMMAND...", nargs=-1, required=True, type=click.UNPROCESSED
)


@command(
    "git snap test -- pytest -q",
    "git snap test --at @3 -- pytest -q",
    "git snap test --at last --tests-from pre -- pytest -q",
    **RUNS_A_COMMAND,
)
@session_option
@click.option("--at", metavar="SELECTOR", help="Run on a past state, in place, and put the present back.")
@click.option("--tests-from", metavar="SELECTOR", help="Use the test files of another state.")
@yes_option
@json_option
@_command_argument
@click.pass_context
def test(
    context: click.Context,
    session: str | None,
    at: str | None,
    tests_from: str | None,
    yes: bool,
    as_json: bool,
    words: tuple[str, ...],
) -> None:
    """Run the tests, and record the result against the exact tree.

    Their output and exit code are passed on. With --json, all their output goes to stderr. A run with
    --at or --tests-from asks first, and is not recorded.
    """
    if at is not None or tests_from is not None:
        from gitsnap.cli.history import run_in_the_past

        context.exit(run_in_the_past(session, at or "last", tests_from, words, yes=yes, as_json=as_json))
    stdout = sys.stderr if as_json else sys.stdout
    result = open_snapshots().session(session).test(words, stdout=stdout.buffer, stderr=sys.stderr.buffer)
    say_json(result) if as_json else say(recorded_run_text(result), err=True)
    context.exit(result.exit_code or 0)


@contextlib.contextmanager
def _stdout_on_stderr() -> Iterator[None]:
    """Point the descriptor of stdout at stderr, so that a child inherits the change."""
    stdout = os.dup(1)
    os.dup2(2, 1)
    try:
        yield
    finally:
        os.dup2(stdout, 1)
        os.close(stdout)


@command("git snap run -s night --every 10m -- ./loop.sh", **RUNS_A_COMMAND)
@click.option("-s", "--session", metavar="SESSION", help="Name the new session.")
@message_option
@click.option(
    "--every", default="5m", show_default=True, metavar="TIME", help="Time between checkpoints; 0s for none."
)
@json_option
@_command_argument
@click.pass_context
def run(
    context: click.Context,
    session: str | None,
    message: str | None,
    every: str,
    as_json: bool,
    words: tuple[str, ...],
) -> None:
    """Run a command as a session, with timed checkpoints.

    The post is taken however the command ends, and its exit code is passed on. Sessions opened beneath it
    become rows of its report, which follows the command's own output. With --json, that goes to stderr.
    """
    with _stdout_on_stderr() if as_json else contextlib.nullcontext():
        result = open_snapshots().run(words, name=session, message=message, every=every, on_warning=warn)
    with contextlib.suppress(OSError):  # after a hang-up there is no terminal to print on
        if as_json:
            say_json(result)
        elif result.report:
            say(report_text(result.report))
    context.exit(result.exit_code)
