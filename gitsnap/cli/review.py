"""report, diff, list, show and status."""

import re
import shlex
import sys

import click

from gitsnap.api.commands import record_kinds
from gitsnap.cli.common import (
    at_most_one,
    at_option,
    command,
    complete_session,
    json_option,
    one_session,
    session_argument,
    session_option,
    time_selector,
)
from gitsnap.cli.dates import date_option
from gitsnap.cli.opening import open_snapshots, warn_of_past_state
from gitsnap.cli.terminal import is_watched, page, say, say_json, warn, working
from gitsnap.errors import SnapError
from gitsnap.render.text import safe_block, some


@command("git snap report", "git snap report night --html > night.html", "git snap report main.. --markdown")
@click.argument("start", metavar="[SESSION|A|BASE..[TIP]]", required=False, shell_complete=complete_session)
@click.argument("end", metavar="[B]", required=False, shell_complete=complete_session)
@session_option
@click.option("--full", is_flag=True, help="List everything, not one screen of it.")
@click.option("--markdown", is_flag=True, help="Print Markdown.")
@click.option("--html", is_flag=True, help="Print one self-contained page, with the timeline and diffs.")
@click.option("--check", is_flag=True, help="Exit with 1 unless the verdict is passed.")
@json_option
def report(
    start: str | None,
    end: str | None,
    session: str | None,
    full: bool,
    markdown: bool,
    html: bool,
    check: bool,
    as_json: bool,
) -> None:
    """Show what a session changed, and whether its tests passed.

    It compares pre with post, or with now while the session is open; or any two snapshots A and B.
    With BASE..TIP, it describes those commits for a pull request, from all the sessions behind them.
    """
    at_most_one(markdown=markdown, html=html, json=as_json)
    if start and not end and re.search(_NAMES_A_TURN, start):
        start, end = _range_ends(start) or (start, None)
    if commits := re.fullmatch(r"([^\s.]\S*?)\.{2,3}([^\s.]\S*)?", start or ""):
        if html or end or session or check:
            raise click.UsageError("a range of commits goes only with --markdown or --json")
        _report_commits(commits[1], commits[2] or "HEAD", as_json=as_json)
        return
    at_most_one(html=html, check=check)
    chosen = open_snapshots().session(session)
    if html:
        try:
            with working("Building the page"):
                document = chosen.report_html(start, end)
        except SnapError as error:
            if not (file := end or start or "").endswith(".html"):
                raise
            hint = f"the page goes to standard output; save it with: > {shlex.quote(file)}"
            raise SnapError(error.code, error.message, hint) from None
        sys.stdout.buffer.write(document.encode())
        sys.stdout.buffer.flush()
        return
    with working("Comparing"):
        result = chosen.report(start, end, shareable=markdown)
    if as_json:
        say_json(result)
    elif markdown:
        from gitsnap.render.markdown import report_markdown

        page(report_markdown(result))
    else:
        from gitsnap.render.report import report_text

        page(report_text(result, full=full))
    if check and result.verdict.state != "passed":
        click.get_current_context().exit(1)


def _report_commits(base: str, tip: str, *, as_json: bool) -> None:
    from gitsnap.render.pull_request import branch_markdown

    with working("Finding the sessions"):
        result = open_snapshots().branch_report(base, tip)
    say_json(result) if as_json else page(branch_markdown(result))


_DIFF_EXIT_CODES = {0: 0, 129: 2}  # git's 129 means bad usage
# These options of `git diff` may take their value as the next word, which is then no record.
_NAMES_A_TURN = r"(?:^|/|\.\.)@\d"
_TAKES_A_VALUE = (
    r"-[abpuwzRW]*[SGOlI]|--(diff-(filter|algorithm)|output(-indicator-\w+)?|word-diff-regex|(src|dst|line)-prefix"
    r"|anchored|find-object|(skip|rotate)-to|inter-hunk-context|ws-error-highlight|color-moved-ws|max-depth"
    r"|stat-(width|name-width|graph-width|count)|ignore-matching-lines)"
)


@command(
    "git snap diff --stat",
    "git snap diff @3 -- src/",
    'git snap diff --at "1 hour ago"',
    takes_paths=True,
    ignore_unknown_options=True,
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

    With no A, or a session's name, it is the report's patch. A turn, iteration or step alone is its own
    patch; a snapshot alone runs to now. A B, or A..B, includes the changes of both. -s SESSION chooses
    the session, --at TIME stands for the state at that time, and every other option goes to git diff.
    """
    session, ends, options = _parse_diff_words(words)
    snaps = open_snapshots()
    if snaps.are_separate_sessions(ends):
        first, second = ends
        warn(
            f"this is from the start of {first} to the end of {second}; "
            f"to compare their results: git snap diff {first}/last {second}/last"
        )

    def tell(unshown: list[str], others: dict[str, set[str]]) -> None:
        if unshown:
            warn(f"{some(unshown)} changed in {ends[0]}, but ignored and secret-like files are in no patch")
        if others:
            are = "may not be" if {"uncertain"} in others.values() else "are not"
            warn(f"{ends[0]} holds changes that {are} the agent's, in {some(sorted(others))}")

    printed = snaps.print_diff(session, ends, options, paths, watched=is_watched(), tell=tell)
    if isinstance(printed, bytes):  # fetched text never reaches a terminal as it is
        page(safe_block(printed.decode(errors="surrogateescape")).rstrip("\n"))
    else:
        context.exit(141 if printed < 0 else _DIFF_EXIT_CODES.get(printed, 1))  # negative: its pipe closed


def _range_ends(word: str) -> tuple[str, str] | None:
    """Return the selectors of `A..B`. One may be left out beside a turn; other dots may be a message's."""
    found = re.fullmatch(r"([^\s.]\S*?)?\.{2,3}([^\s.]\S*)?", word)
    if not found or not (all(found.groups()) or re.search(_NAMES_A_TURN, word)):
        return None
    start, end = found[1] or "", found[2] or ""
    session = "".join((start or end).rpartition("/")[:2])
    if re.search(_NAMES_A_TURN, start):
        warn(f"unlike a range of commits, this includes the change of {start}")
    if end.startswith("@"):
        end = session + end
    return start or f"{session}pre", end or f"{session}last"


def _parse_diff_words(words: tuple[str, ...]) -> tuple[str | None, list[str], list[str]]:
    """Split words into session, snapshots and git's options. Click would take the `s` out of `-Sneedles`."""
    session, specs, options = None, [], []
    rest = iter(words)
    for word in rest:
        if word in ("-s", "--session") or word.startswith("--session="):
            session = word.partition("=")[2] or next(rest, "")
        elif word == "--at" or word.startswith("--at="):
            specs.append(time_selector(word.partition("=")[2] or next(rest, "")))
        elif word in ("-U", "--unified"):  # git itself wants the number attached
            options.append(f"--unified={next(rest, '')}")
        elif word == "--json":
            raise click.UsageError("a patch has no JSON form; use: git snap report --json")
        elif word.startswith("-"):
            options += [word, next(rest, "")] if re.fullmatch(_TAKES_A_VALUE, word) else [word]
        else:
            specs += _range_ends(word) or [word]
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
@click.option("--full", is_flag=True, help="List iterations too, and measure every session.")
@date_option
@json_option
def list_command(
    name: str | None, session: str | None, kind: str | None, path: str | None, full: bool, as_json: bool
) -> None:
    """List the sessions, or one session's records, newest first.

    Each session has its work tree, branch, author and task, and whether it is working. The ten most
    recent, and the newest of each work tree, also have their size and verdict.
    """
    snaps, name = open_snapshots(), one_session(name, session)
    if name is None and kind is None and path is None:
        from gitsnap.render.overview import sessions_text
        from gitsnap.render.status import first_step

        infos = snaps.overview(full=full)
        say_json(infos) if as_json else page(sessions_text(infos, full=full))
        empty = None if infos else f"No sessions yet; {first_step(snaps.status().agents)}"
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
@click.argument("record", required=False)
@session_option
@at_option
@click.option("--raw", is_flag=True, help="Print a backup's or a brief's bytes, after checking their hash.")
@date_option
@click.option("--conversation", is_flag=True, help="Print what was said in a turn.")
@json_option
def show(
    record: str | None, session: str | None, at: str | None, raw: bool, conversation: bool, as_json: bool
) -> None:
    """Show one record, or a backup's bytes.

    RECORD is pre, post, last, a turn (@3), a step (@3.2), a checkpoint's message, an id or its last six
    digits, with SESSION/ in front where needed. With :PATH behind, it prints that file as it was afterwards.
    With --at, give only :PATH, or nothing.
    """
    from gitsnap.render.conversations import conversation_text
    from gitsnap.render.records import record_text

    at_most_one(raw=raw, json=as_json)
    if at is not None:
        record = time_selector(at) + (f":{record.removeprefix(':')}" if record else "")
    if record is None:
        raise click.UsageError("name a record, or give --at")
    snaps = open_snapshots()
    at_most_one(raw=raw, conversation=conversation)
    chosen = snaps.session(session)
    if conversation:
        said = chosen.conversation(record)
        say_json(said) if as_json else page(conversation_text(said))
    elif not raw and not snaps.names_a_file(session, record):
        found = chosen.show(record)
        say_json(found) if as_json else page(record_text(found))
    elif is_watched():
        page(safe_block(chosen.read(record).decode(errors="surrogateescape")).removesuffix("\n"))
    else:
        sys.stdout.buffer.write(chosen.read(record))
        sys.stdout.buffer.flush()


@command("git snap status")
@date_option
@json_option
def status(as_json: bool) -> None:
    """Show the current session, the state of agents' hooks and disk use."""
    from gitsnap.render.status import status_text

    snaps = open_snapshots(tell_interrupted=False)
    warn_of_past_state(snaps, despite_later_work=True)
    result = snaps.status()
    say_json(result) if as_json else say(status_text(result))
