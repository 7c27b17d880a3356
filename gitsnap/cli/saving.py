"""save: the pause, on a terminal and without one."""

import os
import shlex
import subprocess
import sys

import click

from gitsnap.api.commands import CommandSnapshots, preferences, read_draft
from gitsnap.api.session import Session
from gitsnap.cli.common import at_most_one, command, json_option, session_option
from gitsnap.cli.opening import open_snapshots
from gitsnap.cli.terminal import is_interactive, say, say_json, warn
from gitsnap.errors import SnapError
from gitsnap.model.brief import SaveResult
from gitsnap.render.text import safe, safe_block


@command("git snap save", "git snap save --template > draft.md", "git snap save draft.md --confirm 9c41d07e")
@click.argument("file", metavar="[FILE|-]", required=False, type=click.Path(readable=False, allow_dash=True))
@session_option
@click.option("--template", is_flag=True, help="Print a draft, filled in from the previous brief.")
@click.option("--confirm", metavar="CODE", help="Store the text that this code was printed for.")
@click.option("-y", "--yes", is_flag=True, help="Store without the pause, marked as unconfirmed.")
@json_option
def save(
    file: str | None, session: str | None, template: bool, confirm: str | None, yes: bool, as_json: bool
) -> None:
    """Write a brief: the goal, the decisions and the next step.

    It first reads the draft back. On a terminal you then accept, edit or cancel. Without one it prints a
    code and stores nothing until it is run again with --confirm.
    """
    at_most_one(template=template, confirm=confirm, yes=yes)
    snaps = open_snapshots()
    chosen = snaps.session(session)
    if template:
        text = chosen.template()
        return say_json({"markdown": text}) if as_json else say(safe_block(text).rstrip("\n"))
    if is_interactive() and file != "-" and confirm is None and not yes and not as_json:
        result = _save_interactively(snaps, chosen, file)
    elif file is None and (sys.stdin is None or sys.stdin.isatty()):
        raise click.UsageError("name the draft's file, or - to read it from standard input")
    else:
        result = chosen.save(chosen.draft(read_draft(file or "-")), confirm=confirm, unattended=yes)
    if as_json:
        say_json(result)
    elif result.stored:
        for warning in result.warnings if yes else ():
            warn(warning)
        number = f"{result.number} (unconfirmed)" if yes else result.number
        say(f"Saved brief {number} in session {safe(result.session or '')}")
    else:
        again = shlex.join(["git", "snap", "save", file or "-", *(["-s", session] if session else [])])
        say(safe_block(result.read_back).rstrip("\n"))
        how = "run" if file not in (None, "-") else "pipe the same text into"
        say(f"\nNothing is stored yet. If this is right, {how}:\n  {safe(again)} --confirm {result.code}")
    return None


def _edit(path: str) -> None:
    editor = preferences().program("GIT_EDITOR")
    if not editor or subprocess.run(["sh", "-c", f'{editor} "$@"', editor, path], check=False).returncode:
        raise SnapError("editor-failed", "the editor failed, so nothing was stored", _draft_kept_hint(path))


def _draft_kept_hint(path: str) -> str:
    return f"the draft is kept; go on with: git snap save {shlex.quote(path)}"


def _save_interactively(snaps: CommandSnapshots, session: Session, file: str | None) -> SaveResult:
    """Read back and edit until the draft is accepted. One that we made is removed only once stored."""
    path = snaps.new_draft_file(session.template()) if file is None else file
    if file is None:
        _edit(path)
    while True:
        try:
            draft = session.draft(read_draft(path))
            say(safe_block(draft.read_back))
            answer = click.prompt(
                "[a]ccept, [e]dit or [c]ancel",
                type=click.Choice(["a", "e", "c", "accept", "edit", "cancel"], case_sensitive=False),
                show_choices=False,
                err=True,
            )[0]
            if answer == "a":
                result = session.save(draft, confirm=draft.code)
                break
        except SnapError as error:
            hint = "\n".join(filter(None, (error.hint, _draft_kept_hint(path))))
            raise SnapError(error.code, error.message, hint) from None
        except click.Abort:
            answer = "c"
        if answer == "c":
            raise SnapError("cancelled", "cancelled; nothing was stored", _draft_kept_hint(path))
        _edit(path)
    if file is None:
        os.unlink(path)
    return result
