"""rotate, purge and fsck."""

import click

from gitsnap.cli.common import (
    at_most_one,
    command,
    complete_session,
    dry_run_option,
    json_option,
    one_session,
    session_argument,
    session_option,
    yes_option,
)
from gitsnap.cli.opening import open_snapshots
from gitsnap.cli.terminal import require_consent, say, say_json, working
from gitsnap.render.plans import purge_plan_text
from gitsnap.render.status import fsck_text
from gitsnap.render.text import count


@command("git snap rotate --keep 20")
@session_argument
@session_option
@click.option(
    "--keep",
    type=int,
    default=100,
    show_default=True,
    metavar="N",
    help="How many of each to keep; 0 or less means 100.",
)
@json_option
def rotate(name: str | None, session: str | None, keep: int, as_json: bool) -> None:
    """Drop all but the newest backups and automatic checkpoints.

    Pre, post, briefs, labelled checkpoints, rewinds, undos and what a kept record needs always stay.
    """
    removed = open_snapshots().session(one_session(name, session)).rotate(keep=keep)
    say_json({"removed": removed}) if as_json else say(f"Removed {count(removed, 'record')}.")


@command(
    "git snap purge fix-login", "git snap purge --older-than 30d", "git snap purge fix-login --record 3fa9c1"
)
@click.argument("names", metavar="[SESSION]...", nargs=-1, shell_complete=complete_session)
@click.option("--older-than", metavar="AGE", help="Every session with no record in this long, such as 30d.")
@click.option(
    "--record", metavar="RECORD", multiple=True, help="Only this record of the session. Repeatable."
)
@dry_run_option
@yes_option
@json_option
def purge(
    names: tuple[str, ...],
    older_than: str | None,
    record: tuple[str, ...],
    dry_run: bool,
    yes: bool,
    as_json: bool,
) -> None:
    """Remove sessions for good, with their notes and private data.

    Their objects leave the repository at git's next gc. A copy on a remote stays: see push --delete.
    """
    at_most_one(older_than=older_than, record=record)
    if (not names and older_than is None) or (record and len(names) != 1):
        raise click.UsageError("name one session" if record else "name a session, or use --older-than")
    snaps = open_snapshots()
    plan = (
        snaps.session(names[0]).plan_purge(records=record)
        if record
        else snaps.plan_purge(names, older_than=older_than)
    )
    total = len(plan.sessions) + len(plan.records)
    if as_json and dry_run:
        return say_json(plan)
    say(purge_plan_text(plan) if total else "No session is that old.", err=as_json)
    if dry_run:
        return None
    require_consent("Remove them?" if total > 1 else "Remove it?", yes=yes or not total)
    with working("Purging"):
        result = snaps.apply(plan)
    done = f"Removed {count(total, 'record' if record else 'session')}." if total else ""
    return say_json(result) if as_json else say(done)


@command("git snap fsck --repair")
@click.option(
    "--repair", is_flag=True, help="Mend what can be mended. Damaged data is set aside, not deleted."
)
@json_option
@click.pass_context
def fsck(context: click.Context, repair: bool, as_json: bool) -> None:
    """Check the store, and mend it.

    It exits 1 if a problem remains.
    """
    with working("Checking"):
        result = open_snapshots(tell_interrupted=False).fsck(repair=repair)
    say_json(result) if as_json else say(fsck_text(result))
    if not result.ok and not repair and not as_json:
        say("hint: mend it with: git snap fsck --repair", err=True)
    context.exit(0 if result.ok else 1)
