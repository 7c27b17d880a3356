"""report, diff, list, show and status."""

import sys

import click

from gitsnap.api.commands import record_kinds
from gitsnap.cli.common import (
    at_most_one,
    command,
    complete_session,
    json_option,
    one_session,
    session_argument,
    session_option,
)
from gitsnap.cli.opening import open_snapshots
from gitsnap.cli.terminal import is_watched, page, say, say_json, working
from gitsnap.render.text import safe_block


@command("git snap report", "git snap report night --html > night.html", "git snap report pre 3fa9c1")
@click.argument("start", metavar="[SESSION|A]", required=False, shell_complete=complete_session)
@click.argument("end", metavar="[B]", required=False, shell_complete=complete_session)
@session_option
@click.option("--full", is_flag=True, help="List everything, not one screen of it.")
@click.option("--markdown", is_flag=True, help="Print Markdown.")
@click.option("--html", is_flag=True, help="Print one self-contained page, with the timeline and diffs.")
@json_option
def report(
    start: str | None,
    end: str | None,
    session: str | None,
    full: bool,
    markdown: bool,
    html: bool,
    as_json: bool,
) -> None:
    """Show what a session changed, and whether its tests passed.

    It compares pre with post, or with now while the session is open; or any two snapshots A and B.
    """
    at_most_one(markdown=markdown, html=html, json=as_json)
    chosen = open_snapshots().session(session)
    if html:
        with working("Building the page"):
            document = chosen.report_html(start, end)
        sys.stdout.buffer.write(document.encode())
        sys.stdout.buffer.flush()
        return
    with working("Comparing"):
        result = chosen.report(start, end)
    if as_json:
        say_json(result)
    elif markdown:
        from gitsnap.render.markdown import report_markdown

        page(report_markdown(result))
    else:
        from gitsnap.render.report import report_text

        page(report_text(result, full=full))


_DIFF_EXIT_CODES = {0: 0, 129: 2}  # git's 129 means bad usage
# These options of `git diff` may take their value as the next word, which is then no record.
_TAKE_A_VALUE = (
    "-S", "-G", "-O", "-l", "-I", "--diff-filter", "--output", "--diff-algorithm", "--word-diff-regex",
)  # fmt: skip


@command(
    "git snap diff --stat", "git snap diff pre 3fa9c1 -- src/", takes_paths=True, ignore_unknown_options=True
)
@click.argument(
    "words",
    metavar="[A [B]] [GIT DIFF OPTIONS]",
    nargs=-1,
    type=click.UNPROCESSED,
    shell_complete=complete_session,
)
@click.pass_context
def diff(context: click.Context, words: tuple[str, ...], paths: list[str]) -> None:
    """Show the patch of a session, or between two snapshots.

    With no A, or a session's name, it is the report's patch. With a snapshot A alone, it runs to now.
    -s SESSION chooses the session; every other option goes to git diff.
    """
    session, ends, options = _parse_diff_words(words)
    printed = open_snapshots().print_diff(session, ends, options, paths, watched=is_watched())
    if isinstance(printed, bytes):  # fetched text never reaches a terminal as it is
        page(safe_block(printed.decode(errors="surrogateescape")).rstrip("\n"))
    else:
        context.exit(141 if printed < 0 else _DIFF_EXIT_CODES.get(printed, 1))  # negative: its pipe closed


def _parse_diff_words(words: tuple[str, ...]) -> tuple[str | None, list[str], list[str]]:
    """Split words into session, snapshots and git's options. Click would take the `s` out of `-Sneedles`."""
    session, specs, options = None, [], []
    rest = iter(words)
    for word in rest:
        if word in ("-s", "--session") or word.startswith("--session="):
            session = word.partition("=")[2] or next(rest, "")
        elif word == "--json":
            raise click.UsageError("a patch has no JSON form; use: git snap report --json")
        elif word.startswith("-"):
            options += [word, next(rest, "")] if word in _TAKE_A_VALUE else [word]
        else:
            specs.append(word)
    if len(specs) > 2:
        raise click.UsageError("name at most two snapshots; paths go after --")
    return session, specs, options


@command("git snap list", "git snap list fix-login --path src/auth.py", name="list")
@session_argument
@session_option
@click.option(
    "--kind",
    type=click.Choice(record_kinds()),
    metavar="KIND",
    help=f"Only records of one kind: {', '.join(record_kinds())}.",
)
@click.option("--path", metavar="PATH", help="Only the backups of this file.")
@json_option
def list_command(
    name: str | None, session: str | None, kind: str | None, path: str | None, as_json: bool
) -> None:
    """List the sessions, or one session's records, newest first."""
    snaps, name = open_snapshots(), one_session(name, session)
    if name is None and kind is None and path is None:
        from gitsnap.render.status import sessions_text

        infos = snaps.sessions()
        say_json(infos) if as_json else page(sessions_text(infos))
        empty = None if infos else "No sessions yet. Open one with: git snap pre"
    else:
        from gitsnap.render.records import timeline_text

        records = snaps.session(name).records(kind=kind, path=path)
        say_json(records) if as_json else page(timeline_text(records))
        empty = None if records else "No records."
        if empty and name is not None and all(info.name != name for info in snaps.sessions()):
            empty = f"No records: no session is named {name!r}."
    if empty and not as_json:
        say(empty, err=True)


@command("git snap show post", "git snap show fix-login/3fa9c1 --raw > auth.py")
@click.argument("record")
@session_option
@click.option("--raw", is_flag=True, help="Print a backup's or a brief's bytes, after checking their hash.")
@json_option
def show(record: str, session: str | None, raw: bool, as_json: bool) -> None:
    """Show one record, or a backup's bytes.

    RECORD is pre, post, a turn (@3), a step (@3.2), an id or its last six digits, with SESSION/ in front
    where needed. With :PATH behind, it prints that file as it was afterwards.
    """
    from gitsnap.render.records import record_text

    at_most_one(raw=raw, json=as_json)
    chosen = open_snapshots().session(session)
    if not raw and ":" not in record:
        found = chosen.show(record)
        say_json(found) if as_json else page(record_text(found))
    elif is_watched():
        page(safe_block(chosen.read(record).decode(errors="surrogateescape")).removesuffix("\n"))
    else:
        sys.stdout.buffer.write(chosen.read(record))
        sys.stdout.buffer.flush()


@command("git snap status")
@json_option
def status(as_json: bool) -> None:
    """Show the current session, the state of agents' hooks and disk use."""
    from gitsnap.agents.health import with_installed_hooks
    from gitsnap.render.status import status_text

    result = with_installed_hooks(open_snapshots(tell_interrupted=False).status())
    say_json(result) if as_json else say(status_text(result))
