"""Printing a log. Its two commonest forms have nothing to parse, so this needs no click."""

import sys
from collections.abc import Sequence

from gitsnap.api.commands import meanwhile
from gitsnap.cli.opening import open_snapshots
from gitsnap.cli.terminal import has_colour, page, say, say_json
from gitsnap.render.text import session_heading
from gitsnap.render.times import format_chooser


def print_log(
    session: str | None = None,
    search: str | None = None,
    paths: Sequence[str] = (),
    *,
    steps: bool = False,
    patches: bool = False,
    as_json: bool = False,
) -> None:
    date_format = format_chooser()
    # Both ask git, and remember the answer.
    with meanwhile(lambda: as_json or (date_format(), has_colour(sys.stdout))):
        name, beside, rows = open_snapshots().log(session, search, paths, steps=steps, patches=patches)
    if as_json:
        say_json(rows)
    elif rows:
        from gitsnap.render.log import log_text  # loads the result classes

        page(f"{session_heading(name, beside)}\n{log_text(rows)}")
    else:
        page(session_heading(name, beside))
        empty = "No turn, iteration or labelled checkpoint yet. Label one with: git snap checkpoint -m TEXT"
        say("No row matches." if search or paths else empty, err=True)
