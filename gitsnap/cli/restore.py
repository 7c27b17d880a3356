"""backup, rewind and undo."""

from __future__ import annotations

import contextlib
import os
import sys
from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING

import click

from gitsnap.cli.common import (
    at_option,
    command,
    dry_run_option,
    json_option,
    session_option,
    time_selector,
    yes_option,
)
from gitsnap.cli.opening import open_snapshots
from gitsnap.cli.terminal import is_interactive, page, require_consent, say, say_json, warn, working
from gitsnap.errors import SnapError
from gitsnap.render.plans import restore_plan_text, restored_text
from gitsnap.render.text import patch_text

if TYPE_CHECKING:
    from gitsnap.api.commands import CommandSnapshots
    from gitsnap.api.snapshots import Snapshots
    from gitsnap.model.plans import Restored, RestorePlan

diff_option = click.option("--diff", is_flag=True, help="Show the patch with the plan.")


@command("git snap backup src/auth.py .env", "cat key.sub | git snap backup --stdin --as /ext/key.sub")
@click.argument("paths", metavar="PATH...", nargs=-1, type=click.Path(readable=False))
@session_option
@click.option("--stdin", is_flag=True, help="Keep the bytes on standard input.")
@click.option("--as", "label", metavar="NAME", help="The label for those bytes.")
@json_option
def backup(
    paths: tuple[str, ...], session: str | None, stdin: bool, label: str | None, as_json: bool
) -> None:
    """Keep a file's exact bytes before a write, or that it did not exist.

    Ignored and secret-like files go to the private store, which is never pushed.
    """
    from gitsnap.render.records import backups_text

    if stdin != (label is not None) or stdin == bool(paths):
        raise click.UsageError("name files, or use --stdin with --as NAME")
    snaps = open_snapshots()
    if label is None:
        backups = snaps.session(session).backup_all(paths)
        for link in filter(os.path.islink, paths):
            warn(f"{link} is a symlink and was kept as one; a write to it changes {os.readlink(link)}")
    else:
        content = sys.stdin.buffer.read(snaps.max_backup_size() + 1)
        backups = [snaps.session(session).backup(label, content=content)]
    say_json(backups) if as_json else say(backups_text(backups))


@contextlib.contextmanager
def restoring(snaps: CommandSnapshots) -> Iterator[CommandSnapshots]:
    """Say how the files stand if Ctrl-C ends the block."""
    try:
        yield snaps
    except (KeyboardInterrupt, click.Abort):
        if way_back := snaps.way_back_from_own_restore():
            warn(f"interrupted; some or all of the files may have been restored; go back with: {way_back}")
        else:
            warn("interrupted; no file was changed, so you can run it again")
        raise


def _show_plan(plan: RestorePlan, *, as_json: bool) -> None:
    say(restore_plan_text(plan, full=False), err=as_json)


def carry_out(
    snaps: Snapshots, plan: RestorePlan, *, dry_run: bool, yes: bool, as_json: bool, diff: bool
) -> Restored | None:
    """Show the plan, ask, and apply it. With JSON, the plan goes to stderr and the outcome to stdout."""
    patch = snaps.preview(plan) if diff else ""
    if dry_run and as_json:
        say_json(plan.to_json() | ({"diff": patch} if diff else {}))
    elif dry_run:
        page(f"{restore_plan_text(plan, full=True)}\n{patch_text(patch)}".rstrip("\n"))
    if dry_run:
        return None
    _show_plan(plan, as_json=as_json)
    say(patch_text(patch), err=as_json)

    def show_patch() -> None:
        text = patch_text(snaps.preview(plan))
        say(text, err=True) if as_json else page(text)

    changes_something = plan.written or plan.deleted or plan.staged or plan.kind == "resume"
    require_consent("Go ahead?", yes=yes or not changes_something, show_patch=show_patch)
    with working("Restoring"):
        restored = snaps.apply(plan)
    say_json(restored) if as_json else say(restored_text(restored))
    return restored


def _asking_which(
    snaps: Snapshots, session: str | None, plan_in: Callable[[str | None], RestorePlan]
) -> RestorePlan:
    try:
        return plan_in(session)
    except SnapError as error:
        if error.code != "ambiguous-session" or not is_interactive():
            raise
        say(error.message, err=True)
    status = snaps.status()
    names = click.Choice([name for name in status.open_sessions if name not in status.abandoned_sessions])
    return plan_in(click.prompt("Which one", type=names, show_choices=False, err=True))


@command(
    "git snap rewind pre",
    "git snap rewind 3fa9c1 -- src/auth.py",
    "git snap rewind --last 3",
    'git snap rewind --at "10 minutes ago"',
    takes_paths=True,
)
@click.argument("record", required=False)
@session_option
@click.option(
    "--last", type=click.IntRange(min=1), metavar="N", help="Go back to before the newest N backups."
)
@at_option
@click.option("--index", is_flag=True, help="Restore what was staged, too.")
@click.option("--other-worktree", is_flag=True, help="Allow a record from another work tree or clone.")
@click.option(
    "--conversation",
    is_flag=True,
    help="Also copy the conversation up to that turn, and say how to resume it.",
)
@dry_run_option
@diff_option
@yes_option
@json_option
def rewind(
    record: str | None,
    session: str | None,
    last: int | None,
    at: str | None,
    index: bool,
    other_worktree: bool,
    dry_run: bool,
    diff: bool,
    yes: bool,
    conversation: bool,
    as_json: bool,
    paths: list[str],
) -> None:
    """Put files back as a snapshot or backup has them.

    It saves the present bytes first, touches only files that differ, and never moves HEAD. Paths are
    literal, not patterns.
    """
    if at is not None and record is not None:
        raise click.UsageError("name a record or give --at, not both; choose the session with -s")
    record = record if at is None else time_selector(at)
    with restoring(open_snapshots()) as snaps:
        if yes and not conversation and not dry_run and not diff:
            show = partial(_show_plan, as_json=as_json)
            restored = snaps.rewind_at_once(session, record, last, paths, index, other_worktree, show=show)
            say_json(restored) if as_json else say(restored_text(restored))
            return

        def plan_in(name: str | None) -> RestorePlan:
            return snaps.session(name).plan_rewind(
                record,
                last=last,
                paths=paths or None,
                index=index,
                other_worktree=other_worktree,
                conversation=conversation,
            )

        carry_out(
            snaps,
            _asking_which(snaps, session, plan_in),
            dry_run=dry_run,
            yes=yes,
            as_json=as_json,
            diff=diff,
        )


@command("git snap undo", "git snap undo @3.2", "git snap undo --dry-run -- src/", takes_paths=True)
@click.argument("operation", required=False)
@session_option
@click.option("-p", "--patch", is_flag=True, help="Pick the hunks to reverse, one by one.")
@click.option("--all", "all_owners", is_flag=True, help="Also reverse what others changed during the turn.")
@dry_run_option
@diff_option
@yes_option
@json_option
def undo(
    operation: str | None,
    session: str | None,
    patch: bool,
    all_owners: bool,
    dry_run: bool,
    diff: bool,
    yes: bool,
    as_json: bool,
    paths: list[str],
) -> None:
    """Reverse the last turn or rewind, and keep the edits made since.

    Of a turn, only the agent's own changes go. Repeat it to walk further back; name a turn or iteration
    (@3) or a step (@3.2) to reverse that alone, or an undo to redo. A conflict refuses the whole undo.
    """
    with restoring(open_snapshots(tell_interrupted=False)) as snaps:

        def plan_in(name: str | None) -> RestorePlan:
            chosen, hunks = snaps.session(name), None
            if patch:
                from gitsnap.cli.hunks import choose_hunks

                hunks = choose_hunks(chosen.hunks(operation, paths=paths or None, all_owners=all_owners))
            return chosen.plan_undo(operation, paths=paths or None, all_owners=all_owners, hunks=hunks)

        plan = _asking_which(snaps, session, plan_in)
        carry_out(snaps, plan, dry_run=dry_run, yes=yes or patch, as_json=as_json, diff=diff)
