"""log."""

import click

from gitsnap.cli.common import command, json_option, one_session, session_argument, session_option
from gitsnap.cli.dates import date_option
from gitsnap.cli.opening import open_snapshots
from gitsnap.cli.terminal import page, say, say_json
from gitsnap.render.log import log_text, session_heading


@command("git snap log", "git snap log night --steps", "git snap log -p -S retry -- src/", takes_paths=True)
@session_argument
@session_option
@click.option("--steps", is_flag=True, help="Also list each turn's steps, with their owners.")
@click.option("-p", "--patch", is_flag=True, help="Show each row's patch.")
@click.option("-S", "search", metavar="TEXT", help="Only rows that add or remove this text, as in git log.")
@date_option
@json_option
def log(
    name: str | None,
    session: str | None,
    steps: bool,
    patch: bool,
    search: str | None,
    as_json: bool,
    paths: list[str],
) -> None:
    """List a session's turns, iterations and labelled checkpoints, newest first.

    Each row starts with its selector, such as @3, which diff, show, undo, rewind, test --at and keep take.
    """
    snaps = open_snapshots()
    chosen = snaps.session(snaps.session(one_session(name, session)).name)
    rows = chosen.log(steps=steps, patches=patch, search=search, paths=paths)
    if as_json:
        say_json(rows)
        return
    heading = session_heading(chosen.name, snaps.sessions_beside(chosen.name))
    page(f"{heading}\n{log_text(rows)}" if rows else heading)
    if not rows:
        empty = "No turn, iteration or labelled checkpoint yet. Label one with: git snap checkpoint -m TEXT"
        say("No row matches." if search or paths else empty, err=True)
