"""Going on with a request that the watcher did not finish, so that it is recorded once."""

import contextlib
import io
import os
import sys

from gitsnap.errors import SnapError


def carry_on(args: list[str], data: bytes, announced: list[bytes], *, died: bool) -> int | None:
    """Return None if the command is still to be run. If its record was stored, tell of it instead."""
    if args[0] == "hook":
        sys.stdin = io.TextIOWrapper(io.BytesIO(data))
    stored = []
    if died or announced:
        from gitsnap.api.watching import stored_by_dead_watcher  # loads the whole store

        with contextlib.suppress(SnapError):  # the command meets the same error, and reports it
            stored = stored_by_dead_watcher([os.fsdecode(row).partition(" ")[::2] for row in announced])
    if not stored:
        return None
    if args[0] == "hook":
        print("{}")
        return 0
    from gitsnap.cli.exit import exit_code_of  # loads the terminal's code

    return exit_code_of(lambda: _tell(stored, as_json="--json" in args))


def _tell(stored: list[tuple[str, str]], *, as_json: bool) -> None:
    from gitsnap.cli.opening import open_snapshots  # loads the API
    from gitsnap.cli.snapshot import announce  # loads its text
    from gitsnap.cli.terminal import say, say_json  # loads the terminal's code
    from gitsnap.model.records import Backup  # loads the result classes
    from gitsnap.model.snapshot import Snapshot  # loads the result classes
    from gitsnap.render.records import backups_text  # loads the text of every record

    snaps = open_snapshots()
    records = [snaps.session(name).show(record_id) for name, record_id in stored]
    if isinstance(records[0], Snapshot):
        announce(records[0], as_json=as_json)
    else:
        backups = [record for record in records if isinstance(record, Backup)]
        say_json(backups) if as_json else say(backups_text(backups))
