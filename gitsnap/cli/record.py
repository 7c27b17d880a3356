"""pre, checkpoint and post."""

from __future__ import annotations

from typing import TYPE_CHECKING, cast

import click

from gitsnap.cli.common import (
    command,
    json_option,
    message_option,
    one_session,
    session_argument,
    session_option,
)
from gitsnap.cli.opening import open_snapshots
from gitsnap.cli.snapshot import announce, take_checkpoint
from gitsnap.cli.terminal import say, say_json, working

if TYPE_CHECKING:
    from gitsnap.model.snapshot import Snapshot


@command('git snap pre fix-login -m "Make login survive a lost token"')
@session_argument
@click.option("-s", "--session", metavar="SESSION", help="The same as the argument.")
@message_option
@json_option
def pre(name: str | None, session: str | None, message: str | None, as_json: bool) -> None:
    """Open a session and take its first snapshot.

    Without a name, the session gets a fresh one. Your files, index, branches and stash stay as they are.
    """
    with working("Taking a snapshot"):
        opened = open_snapshots().pre(one_session(name, session), message=message)
    announce(cast("Snapshot", opened.show("pre")), as_json=as_json)


@command('git snap checkpoint -m "parser works"')
@session_option
@message_option
@json_option
def checkpoint(session: str | None, message: str | None, as_json: bool) -> None:
    """Take a snapshot in between.

    None is taken if nothing changed and there is no message. One with a message is never thinned out.
    """
    take_checkpoint(session, message, as_json=as_json)


@command("git snap post", "git snap post fix-login --tests build/junit.xml")
@session_argument
@session_option
@click.option(
    "--tests",
    metavar="FILE",
    multiple=True,
    type=click.Path(readable=False),
    help="Read test results from this file. Repeatable.",
)
@json_option
def post(name: str | None, session: str | None, tests: tuple[str, ...], as_json: bool) -> None:
    """Take the last snapshot and print the report.

    Taken again, the earlier post stays as a checkpoint.
    """
    with working("Taking a snapshot"):
        report = open_snapshots().session(one_session(name, session)).post(tests=tests)
    from gitsnap.render.report import report_text

    say_json(report) if as_json else say(report_text(report))
