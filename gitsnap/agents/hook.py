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
from gitsnap.recorder.events import AFTER_TOOL, ODD_EVENT, START, TURN_END, UNREADABLE_EVENT, Event, Reply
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
        reply = Reply(warning=_complain(adapter, payload, UNREADABLE_EVENT, error))
    return answer_with(adapter, payload, reply)


def answer_with(adapter: Adapter, payload: Payload, reply: Reply) -> dict[str, object]:
    """Return the recorder's reply as the agent takes it."""
    context = ""
    if reply.brief or reply.since or reply.other_briefs or reply.compacted or reply.put_back:
        from gitsnap.render.context import context_text  # loads every result class

        context = context_text(reply, adapter.context_bytes)
    return adapter.reply(payload, context, safe(reply.warning))


def _record(adapter: Adapter, payload: Payload) -> Reply:
    event = adapter.parse(payload)
    if event is None:
        cause = unknown_event(payload.text("hook_event_name"))
        return Reply(warning=cause and _odd(adapter, payload, cause))
    from gitsnap.recorder.daemons import without_stale_names
    from gitsnap.recorder.delivery import deliver

    environment, warnings = read_environment(), []
    if adapter.daemon_argument:
        environment, stale = without_stale_names(environment, adapter.name, adapter.daemon_argument)
        if stale and event.kind == START:
            warnings.append(_STALE.format(" and ".join(stale), adapter.without_daemon))
    events = [event, *adapter.implied(payload, event)]
    if event.kind == TURN_END:  # calls that have ended belong in the turn
        events.sort(key=lambda each: each.kind != AFTER_TOOL)
    replies = [deliver(each, environment) for each in events]
    warnings += [reply.warning for reply in replies if reply.warning]
    if not warnings and (flaw := adapter.flaw(payload, event)):  # what could be recorded has been
        warnings.append(_odd(adapter, payload, f"{event.name} {flaw}"))
    return replies[0]._replace(warning="; ".join(warnings))


def unknown_event(name: str) -> str:
    """Return what is wrong with the name of an event that is not recorded, or ""."""
    # An agent that runs another's hooks also sends that one's events, in its own spelling.
    if any(name.lower() == known.lower() for adapter in ADAPTERS.values() for known in adapter.events):
        return ""
    return f"{name[:80]!r} is unknown" if name else "it has no name"


def _complain(adapter: Adapter, payload: Payload, name: str, error: Exception) -> str:
    """Keep what is wrong with a payload for `status`, and return it in words for the user."""
    from gitsnap.recorder.delivery import keep_failure

    folder = adapter.launch_folder(payload) or payload.text("cwd") or os.curdir
    event = Event("", name, adapter.name, "", folder.replace("\0", ""))
    return keep_failure(event, error, read_environment())


def _odd(adapter: Adapter, payload: Payload, cause: str) -> str:
    return _complain(adapter, payload, ODD_EVENT, SnapError("bad-payload", cause, _UPDATE))
