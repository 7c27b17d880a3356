"""Running a client's hook or command inside the watcher, if it may be run there."""

import contextlib
import io
import json
import os
from collections.abc import Callable, Mapping
from functools import partial
from typing import NamedTuple

from gitsnap.agents.adapters import ADAPTERS, INSTALLABLE
from gitsnap.agents.hook import answer_with, unknown_event
from gitsnap.agents.payload import Payload, read_fields
from gitsnap.api.watching import ResidentSnapshots
from gitsnap.cli.exit import exit_code_of
from gitsnap.cli.main import run_cli
from gitsnap.cli.opening import opened_as
from gitsnap.cli.snapshot import take_checkpoint
from gitsnap.cli.terminal import Relayed
from gitsnap.errors import SnapError
from gitsnap.recorder import events
from gitsnap.recorder.daemons import inherited_names
from gitsnap.recorder.events import Reply
from gitsnap.recorder.resident import Resident
from gitsnap.watcher import protocol
from gitsnap.watcher.connection import ClientRequest

# The record with which an event is complete. The others can be handled twice and record no more.
_LAST_RECORD = {events.PROMPT: "turn", events.BEFORE_TOOL: "backup", events.AFTER_TOOL: "test"}

Announce = Callable[[str, str], None]


class Printed(NamedTuple):
    out: str
    err: str = ""
    code: int = 0


def _settings(variables: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in variables.items() if name.startswith(protocol.SETTINGS)}


def run_request(resident: Resident, request: ClientRequest, announce: Announce) -> Printed | None:
    """Return what the client should print, or None if it has to do the work itself."""
    repo = resident.repo
    if _settings(request.variables) != _settings(repo.environment.variables):
        return None
    if request.args[0] not in protocol.COMMANDS or not resident.is_own_folder(request.folder):
        return None

    def announcing(*kinds: str | None) -> None:
        repo.on_record = lambda session, kind, record_id: (
            announce(session, record_id) if kind in kinds else None
        )

    resident.scanner.catch_up()
    try:
        if request.args[0] == "hook":
            return _hook(resident, request, announcing)
        announcing(request.args[0])
        return _command(resident, request)
    finally:
        repo.on_record = None


def _hook(resident: Resident, request: ClientRequest, announcing: Callable[..., None]) -> Printed | None:
    """Record an event. Whatever is odd about one is left for the client to complain of."""
    if len(request.args) != 2 or request.args[1] not in INSTALLABLE:
        return None
    try:
        payload = Payload(read_fields(io.BytesIO(request.data)), request.variables, request.folder)
        adapter = next(
            (other for other in ADAPTERS.values() if other.sent(payload)), ADAPTERS[request.args[1]]
        )
        event = adapter.parse(payload)
        all_events = [event, *adapter.implied(payload, event)] if event else []
    except (SnapError, OSError):
        return None
    if adapter.flaw(payload, event) if event else unknown_event(payload.text("hook_event_name")):
        return None
    if adapter.daemon_argument and inherited_names(request.variables):  # only the client can see its parents
        return None
    if not all(map(resident.may_record, all_events)):
        return None
    announcing(*(_LAST_RECORD.get(each.kind) for each in all_events[-1:]))
    replies = [resident.deliver(each, request.variables) for each in all_events] or [Reply()]
    reply = replies[0]._replace(warning="; ".join(each.warning for each in replies if each.warning))
    return Printed(json.dumps(answer_with(adapter, payload, reply)) + "\n")


def _command(resident: Resident, request: ClientRequest) -> Printed | None:
    if request.args[0] == "backup":
        paths = [os.path.join(request.folder, word) for word in request.args[1:]]
        if "--stdin" in request.args or any(map(os.path.islink, paths)) or not resident.are_own_files(paths):
            return None
    out, err = (
        Relayed(bool if colour == "never" else partial(resident.wants_colour, terminal=colour == "terminal"))
        for colour in request.colours
    )
    snaps = ResidentSnapshots(resident.scanner, os.path.realpath(request.folder), request.variables)
    with opened_as(snaps), contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        code = exit_code_of(take_checkpoint) if request.args == ["checkpoint"] else run_cli(request.args)
    return Printed(out.getvalue(), err.getvalue(), code)
