"""brief and why."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING

import click

from gitsnap.cli.common import at_most_one, command, json_option
from gitsnap.cli.dates import date_option
from gitsnap.cli.opening import open_snapshots
from gitsnap.cli.terminal import has_colour, page, say, say_json
from gitsnap.errors import SnapError
from gitsnap.render.since import since_text
from gitsnap.render.text import paint, safe

if TYPE_CHECKING:
    from gitsnap.api.snapshots import Snapshots
    from gitsnap.model.brief import Brief


@command("git snap brief", "git snap brief --rejected", "git snap brief --export snapshots")
@click.argument("which", metavar="[N|ID]", required=False)
@click.option("--list", "list_all", is_flag=True, help="List every brief.")
@click.option("--since", is_flag=True, help="Print only what was recorded since the newest brief.")
@click.option("--rejected", is_flag=True, help="List every option that was ever rejected, with its reason.")
@click.option(
    "--export",
    metavar="DIR",
    type=click.Path(readable=False),
    help="Write snapshot1.md, snapshot2.md and so on.",
)
@click.option(
    "--max-chars", type=click.IntRange(min=1), metavar="N", help="Print at most this much, essentials first."
)
@date_option
@json_option
def brief(
    which: str | None,
    list_all: bool,
    since: bool,
    rejected: bool,
    export: str | None,
    max_chars: int | None,
    as_json: bool,
) -> None:
    """Read the newest brief, after how the code has moved since.

    It looks across sessions: the calling agent's own briefs first, then this work tree's, then this branch's.
    It ends with what was recorded since: the last prompts and message, the files and the verdict.
    """
    at_most_one(list=list_all, rejected=rejected, export=export, max_chars=max_chars)
    at_most_one(list=list_all, rejected=rejected, export=export, since=since)
    if which is not None and since:
        raise click.UsageError("--since is about the newest brief, so name none")
    if which is not None and (list_all or rejected or export):
        raise click.UsageError("--list, --rejected and --export cover all briefs, so name none")
    snaps = open_snapshots()
    if export is not None:
        paths = snaps.export_briefs(export)
        return say_json(paths) if as_json else say("\n".join(map(safe, paths)) or "There are no briefs yet.")
    if list_all or rejected:
        from gitsnap.render.briefs import briefs_text, rejections_text

        if as_json:
            return say_json(snaps.briefs() if list_all else snaps.rejected())
        text = briefs_text(snaps.briefs()) if list_all else rejections_text(snaps.rejected())
        return page(text or "None yet.")
    if since:
        recorded = snaps.since_brief()
        text = since_text(recorded, max_chars=max_chars and max_chars - 1)
        return say_json(recorded) if as_json else say(text if recorded else "Nothing was recorded since.")
    found = snaps.brief(which)
    if as_json:
        return say_json(found)
    return show_brief(found, max_chars) if found else say(_no_brief(snaps)[:max_chars])


def show_brief(found: Brief, max_chars: int | None = None) -> None:
    from gitsnap.render.briefs import brief_body, brief_text, drift_lines

    if max_chars is not None or not has_colour(sys.stdout):
        return page(brief_text(found, max_chars=max_chars and max_chars - 1))  # and the last newline
    from gitsnap.render.styled_markdown import styled

    verdict, *details = drift_lines(found)
    headline = paint(verdict, "bold", "yellow" if found.stale else "green")
    return page(
        "\n".join([headline, *details, "", styled(brief_body(found)), "", since_text(found.since)]).rstrip()
    )


def _no_brief(snaps: Snapshots) -> str:
    from gitsnap.render.briefs import NO_BRIEF
    from gitsnap.render.report import report_text
    from gitsnap.render.text import unpainted

    if recorded := snaps.since_brief():
        return f"{NO_BRIEF}\n\n{since_text(recorded)}"
    try:
        return f"{NO_BRIEF}\n\nThe latest session:\n{unpainted(report_text(snaps.session().report()))}"
    except SnapError:
        return NO_BRIEF


@command("git snap why HEAD~2", "git snap why src/auth.py:42")
@click.argument("target", metavar="COMMIT|PATH[:LINE]", type=click.Path(readable=False))
@json_option
def why(target: str, as_json: bool) -> None:
    """Show the session and reasoning behind a commit or a line.

    After `git snap install git`, it still answers once the commit is amended or rebased.
    """
    from gitsnap.render.briefs import why_text

    answer = open_snapshots().why(target)
    say_json(answer) if as_json else page(why_text(answer))
