"""bisect and keep, and what `test --at` shares with them."""

import contextlib
import sys

import click

from gitsnap.api.commands import CommandSnapshots
from gitsnap.cli.common import (
    Command,
    command,
    dry_run_option,
    json_option,
    one_session,
    session_argument,
    session_option,
    yes_option,
)
from gitsnap.cli.opening import open_snapshots
from gitsnap.cli.terminal import page, require_consent, say, say_json, warn, working
from gitsnap.render.history import bisection_text, keep_plan_text, kept_text, past_run_text
from gitsnap.render.text import clip, paint


def _ask_to_leave(snaps: CommandSnapshots, session: str | None, *specs: str | None, yes: bool) -> None:
    snaps.require_quiet_work_tree(session, [spec for spec in specs if spec])
    require_consent("This puts past states into the work tree, and then the present back. Go ahead?", yes=yes)


def run_in_the_past(
    session: str | None, at: str, tests_from: str | None, words: tuple[str, ...], *, yes: bool, as_json: bool
) -> int:
    """Carry out `test --at`, and return the command's exit code."""
    snaps, stdout = open_snapshots(), sys.stderr if as_json else sys.stdout
    _ask_to_leave(snaps, session, at, tests_from, yes=yes)
    run = snaps.session(session).test_at(
        at, words, tests_from=tests_from, stdout=stdout.buffer, stderr=sys.stderr.buffer, on_warning=warn
    )
    say_json(run) if as_json else say(past_run_text(run), err=True)
    return run.exit_code


class _CommandAfterDashes(Command):
    """What follows `--` arrives as the parameter `words`, so that an optional argument can come before."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        split = args.index("--") if "--" in args else len(args)
        if not args[split + 1 :] and not ctx.resilient_parsing and {"-h", "--help"}.isdisjoint(args):
            ctx.fail("name the command after --, as in: git snap bisect -- pytest -q")
        rest = super().parse_args(ctx, args[:split])
        ctx.params["words"] = args[split + 1 :]
        return rest

    def collect_usage_pieces(self, ctx: click.Context) -> list[str]:
        return [*super().collect_usage_pieces(ctx), "-- COMMAND..."]


def _progress(text: str) -> None:
    with contextlib.suppress(OSError):  # after a hang-up there is no terminal to print on
        say(paint(clip(text, 200), "bold"), err=True)


@click.command(
    cls=_CommandAfterDashes,
    examples=(
        "git snap bisect -- pytest -q",
        "git snap bisect night --tests-from last -- pytest -q -k total",
    ),
)
@session_argument
@session_option
@click.option("--tests-from", metavar="SELECTOR", help="Use the test files of this state in every run.")
@yes_option
@json_option
def bisect(
    name: str | None, session: str | None, tests_from: str | None, yes: bool, as_json: bool, words: list[str]
) -> None:
    """Find the first turn or iteration, then step, after which a command fails.

    It checks both ends first, works in place, and puts the present back after each run. Exit code 125 skips
    a state. The command's output goes to stderr.
    """
    snaps, name, output = open_snapshots(), one_session(name, session), sys.stderr.buffer
    _ask_to_leave(snaps, name, "pre", tests_from, yes=yes)
    result = snaps.session(name).bisect(
        words, tests_from=tests_from, stdout=output, stderr=output, on_progress=_progress, on_warning=warn
    )
    say_json(result) if as_json else say(bisection_text(result, name))


@command("git snap keep --branch retry", "git snap keep night --branch morning --drop @4 --drop @11")
@session_argument
@session_option
@click.option("-b", "--branch", required=True, metavar="NAME", help="The new branch.")
@click.option(
    "--drop",
    multiple=True,
    metavar="SELECTOR",
    help="Leave out a turn, iteration or step, or a range such as @3..@5. Repeatable.",
)
@dry_run_option
@yes_option
@json_option
def keep(
    name: str | None,
    session: str | None,
    branch: str,
    drop: tuple[str, ...],
    dry_run: bool,
    yes: bool,
    as_json: bool,
) -> None:
    """Make a new branch, with one commit for each kept turn or iteration.

    It starts from the session's first HEAD, and leaves out what is undone or was uncommitted before pre. It
    shows the messages first, since some may be prompts. No file, index or existing branch is touched.
    """
    snaps = open_snapshots()
    with working("Replaying"):
        plan = snaps.session(one_session(name, session)).plan_keep(branch, drop=drop)
    if dry_run:
        say_json(plan) if as_json else page(keep_plan_text(plan))
        return
    say(keep_plan_text(plan), err=as_json)
    require_consent("Make this branch?", yes=yes)
    kept = snaps.apply(plan)
    say_json(kept) if as_json else say(kept_text(kept))
