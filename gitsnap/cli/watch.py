"""watch."""

import os

import click

from gitsnap.cli.common import at_most_one, command, json_option
from gitsnap.cli.opening import open_snapshots
from gitsnap.cli.terminal import say, say_json, warn
from gitsnap.errors import SnapError
from gitsnap.model.status import Watcher
from gitsnap.render.status import watcher_text
from gitsnap.render.text import safe


@command("git snap watch", "git snap watch --detach", "git snap watch --stop")
@click.option("--detach", is_flag=True, help="Start it in the background.")
@click.option("--stop", is_flag=True, help="End the one that is running.")
@json_option
def watch(detach: bool, stop: bool, as_json: bool) -> None:
    """Record edits as they happen, and make hooks and checkpoints quick.

    A changed file is recorded once it has rested for two seconds. Get it back with `rewind --at`.
    It opens a session if none is open, and takes the place of a watcher that is running.
    """
    at_most_one(detach=detach, stop=stop)
    snaps = open_snapshots(tell_unwatched=False)
    if detach or stop:
        state = snaps.stop_watching() if stop else snaps.watch()
        return say_json(state) if as_json else say(f"Watcher {watcher_text(state)}")
    from gitsnap.api.watching import claim_watcher, repo_at
    from gitsnap.watcher.server import ASKED, watch_here

    session, repo = snaps.prepare_to_watch(), repo_at(os.curdir)
    if claim_watcher(repo) is None:
        raise SnapError("cannot-watch", "another watcher has just started", "try again")
    greeting = f"Watching {safe(repo.root)} in session {safe(session)}; end with Ctrl-C"
    reason = watch_here(
        repo.root,
        lambda limit: warn(limit) if limit else None,
        for_hooks=False,
        on_recording=lambda: say(greeting, err=as_json),
    )
    if reason != ASKED:
        raise SnapError(
            "cannot-watch", f"the watcher stopped: {reason}", "start it again with: git snap watch"
        )
    return say_json(Watcher(last_stop=reason)) if as_json else None
