"""Taking a checkpoint and telling of it. Loops run a bare `checkpoint` often, so this needs no click."""

from __future__ import annotations

from typing import TYPE_CHECKING

from gitsnap.cli.opening import open_snapshots
from gitsnap.cli.terminal import say, say_json, warn, working

if TYPE_CHECKING:
    from gitsnap.model.snapshot import Snapshot


def announce(snapshot: Snapshot, *, as_json: bool) -> None:
    from gitsnap.render.snapshot import taken_text

    for warning in snapshot.warnings if snapshot.created else ():
        warn(warning)
    say_json(snapshot) if as_json else say(taken_text(snapshot))


def take_checkpoint(session: str | None = None, message: str | None = None, *, as_json: bool = False) -> None:
    with working("Taking a snapshot"):
        snapshot = open_snapshots().session(session).checkpoint(message=message)
    announce(snapshot, as_json=as_json)
