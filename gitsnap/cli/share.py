"""push, fetch and resume."""

import shlex
import sys

import click

from gitsnap.api.commands import require_no_findings
from gitsnap.cli.briefs import show_brief
from gitsnap.cli.common import at_most_one, command, complete_session, dry_run_option, json_option, yes_option
from gitsnap.cli.opening import open_snapshots
from gitsnap.cli.restore import carry_out, diff_option, restoring
from gitsnap.cli.terminal import require_consent, say, say_json, show_progress
from gitsnap.render.plans import fetched_text, push_plan_text
from gitsnap.render.text import count, safe


@command("git snap push", "git snap push fix-login --briefs-only", "git snap push --bundle work.bundle")
@click.argument("names", metavar="[SESSION]...", nargs=-1, shell_complete=complete_session)
@click.option(
    "-s",
    "--session",
    metavar="SESSION",
    multiple=True,
    shell_complete=complete_session,
    help="The same as the argument.",
)
@click.option("--all", "all_sessions", is_flag=True, help="Every session of this clone's own.")
@click.option(
    "--remote", metavar="REMOTE", help="A remote, URL or path. Default: snap.remote, else git's push remote."
)
@click.option(
    "--bundle",
    metavar="FILE",
    type=click.Path(readable=False),
    help="Write a file instead, for hosts that accept only branches.",
)
@click.option("--briefs-only", is_flag=True, help="Send the briefs and no code.")
@click.option("--no-backups", is_flag=True, help="Leave the backups out.")
@click.option(
    "--recurse-submodules", is_flag=True, help="Also send the uncommitted work in inner repositories."
)
@click.option("--delete", is_flag=True, help="Remove the sessions from the remote.")
@click.option(
    "--allow", metavar="ID|PATH", multiple=True, help="Let a finding of the secret gate through. Repeatable."
)
@click.option(
    "--conversation", is_flag=True, help="Also send the agents' transcripts, with all that they read."
)
@dry_run_option
@yes_option
@json_option
def push(
    names: tuple[str, ...],
    session: tuple[str, ...],
    all_sessions: bool,
    remote: str | None,
    bundle: str | None,
    briefs_only: bool,
    no_backups: bool,
    recurse_submodules: bool,
    delete: bool,
    allow: tuple[str, ...],
    dry_run: bool,
    yes: bool,
    conversation: bool,
    as_json: bool,
) -> None:
    """Send sessions to a remote, uncommitted work included.

    It first shows what would leave, and refuses what looks like a secret. The default is the current
    session, which gets a fresh checkpoint if it is open.
    """
    if all_sessions and (names or session):
        raise click.UsageError("name sessions or use --all, not both")
    at_most_one(delete=delete, briefs_only=briefs_only)
    snaps = open_snapshots()
    plan = snaps.plan_push(
        (*names, *session) or None,
        all_sessions=all_sessions,
        remote=remote,
        bundle=bundle,
        briefs_only=briefs_only,
        backups=not no_backups,
        delete=delete,
        allow=allow,
        conversation=conversation,
        recurse_submodules=recurse_submodules,
        on_progress=show_progress if sys.stderr.isatty() else None,
    )
    say_json(plan) if as_json and dry_run else say(push_plan_text(plan, full=dry_run), err=as_json)
    require_no_findings(plan)
    if dry_run:
        return
    moving = [transfer for transfer in plan.sessions if transfer.status in ("new", "updated", "deleted")]
    require_consent("Delete there?" if delete else "Send this?", yes=yes or not moving)
    result = snaps.apply(plan)
    verb = "Deleted {} from" if delete else "Wrote {} to" if bundle else "Pushed {} to"
    done = (
        f"{verb.format(count(len(moving), 'session'))} {safe(plan.remote)}." if moving else "Nothing to send."
    )
    say_json(result) if as_json else say(done)


@command("git snap fetch", "git snap fetch work.bundle")
@click.argument("source", metavar="[REMOTE|FILE]", required=False, type=click.Path(readable=False))
@click.option("-s", "--session", metavar="SESSION", multiple=True, help="Only this session. Repeatable.")
@click.option("--include-purged", is_flag=True, help="Also take sessions that were purged here.")
@json_option
@click.pass_context
def fetch(
    context: click.Context, source: str | None, session: tuple[str, ...], include_purged: bool, as_json: bool
) -> None:
    """Get sessions from a remote or a bundle.

    What arrives is checked first, and is read-only here. No file of yours changes. It exits 1 if any
    session was refused.
    """
    progress = show_progress if sys.stderr.isatty() else None
    result = open_snapshots().fetch(
        source, sessions=session, include_purged=include_purged, on_progress=progress
    )
    say_json(result) if as_json else say(fetched_text(result))
    arrived = [transfer.session for transfer in result.sessions if transfer.status in ("new", "updated")]
    if arrived and not as_json:
        name = safe(shlex.quote(arrived[0])) if len(arrived) == 1 else "SESSION"
        say(f"To continue here: git snap resume {name}")
    context.exit(0 if result.ok else 1)


@command("git snap resume fix-login")
@click.argument("session", shell_complete=complete_session)
@click.option("--as", "name", metavar="NAME", help="Name the new session.")
@click.option(
    "--conversation", is_flag=True, help="Also hand its conversation to the agent, and say how to resume it."
)
@dry_run_option
@diff_option
@yes_option
@json_option
def resume(
    session: str, name: str | None, dry_run: bool, diff: bool, yes: bool, conversation: bool, as_json: bool
) -> None:
    """Continue a fetched session here, as a new session.

    It saves the present state, merges in the session's uncommitted and staged work, and prints its brief.
    """
    with restoring(open_snapshots()) as snaps:
        plan = snaps.session(session).plan_resume(name=name, conversation=conversation)
        restored = carry_out(snaps, plan, dry_run=dry_run, yes=yes, as_json=as_json, diff=diff)
    if restored and not as_json:
        say(f"Opened session {safe(restored.session or '')}.")
        if not conversation and snaps.session(session).records(kind="brief") and (found := snaps.brief()):
            print()
            show_brief(found)
