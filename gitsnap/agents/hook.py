"""`git snap hook AGENT`: whatever happens, one JSON object and exit code 0."""

import contextlib
import json
import os
import sys

from gitsnap.agents.adapter import Adapter
from gitsnap.agents.adapters import ADAPTERS, INSTALLABLE
from gitsnap.agents.payload import Payload, read_fields
from gitsnap.api.environment import read_environment
from gitsnap.errors import SnapError
from gitsnap.recorder.events import START, UNREADABLE_EVENT, Event, Reply
from gitsnap.render.text import safe

_UPDATE = "update gitsnap, then run: git snap install --hooks"
_STALE = "git snap ignores {}, which a shared daemon may have kept from an earlier run. To use it, run: {}"


def run_hook(args: list[str]) -> int:
    """Record the event on standard input, and print the reply."""
    with contextlib.suppress(KeyboardInterrupt, OSError):
        reply = json.dumps(_answer(args)).encode() + b"\n"
        with open(1, "wb", closefd=False) as stdout:
            stdout.write(reply)
    return 0


def _answer(args: list[str]) -> dict[str, object]:
    if len(args) != 1 or args[0] not in INSTALLABLE or sys.stdin is None or sys.stdin.isatty():
        return {"systemMessage": f"usage: git snap hook {'|'.join(INSTALLABLE)} < EVENT.json"}
    environment = read_environment()
    adapter, payload = ADAPTERS[args[0]], Payload({}, environment.variables, environment.current_folder)
    try:
        payload = payload._replace(fields=read_fields(sys.stdin.buffer))
        adapter = next((other for other in ADAPTERS.values() if other.sent(payload)), adapter)
        reply = _record(adapter, payload)
    except (SnapError, OSError) as error:
        from gitsnap.recorder.delivery import keep_failure

        folder = adapter.launch_folder(payload) or payload.text("cwd") or os.curdir
        unread = Event("", UNREADABLE_EVENT, adapter.name, "", folder.replace("\0", ""))
        reply = Reply(warning=keep_failure(unread, error, environment))
    context = ""
    if reply.brief or reply.compacted or reply.put_back:
        from gitsnap.render.context import context_text  # loads every result class

        context = context_text(reply, adapter.context_bytes)
    return adapter.reply(payload, context, safe(reply.warning))


def _record(adapter: Adapter, payload: Payload) -> Reply:
    event = adapter.parse(payload)
    if event is None:
        _require_known_event(payload.text("hook_event_name"))
        return Reply()
    from gitsnap.recorder.daemons import without_stale_names
    from gitsnap.recorder.delivery import deliver, keep_failure

    environment, warnings = read_environment(), []
    if adapter.daemon_argument:
        environment, stale = without_stale_names(environment, adapter.name, adapter.daemon_argument)
        if stale and event.kind == START:
            warnings.append(_STALE.format(" and ".join(stale), adapter.without_daemon))
    replies = [deliver(each, environment) for each in (event, *adapter.implied(payload, event))]
    warnings += [reply.warning for reply in replies if reply.warning]
    if not warnings and (flaw := adapter.flaw(payload, event)):  # what could be recorded has been
        error = SnapError("bad-payload", f"the event {flaw}", _UPDATE)
        warnings.append(keep_failure(event, error, environment))
    return replies[0]._replace(warning="; ".join(warnings))


def _require_known_event(name: str) -> None:
    # An agent that runs another's hooks also sends that one's events, in its own spelling.
    if not any(name.lower() == known.lower() for adapter in ADAPTERS.values() for known in adapter.events):
        cause = f"the event {name[:80]!r} is unknown" if name else "the event has no name"
        raise SnapError("bad-payload", cause, _UPDATE)
