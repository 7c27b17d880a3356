"""log."""

import click

from gitsnap.cli.common import command, json_option, one_session, session_argument, session_option
from gitsnap.cli.dates import date_option
from gitsnap.cli.log_output import print_log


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
    print_log(one_session(name, session), search, paths, steps=steps, patches=patch, as_json=as_json)
