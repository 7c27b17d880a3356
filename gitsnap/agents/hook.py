"""`git snap hook AGENT`: whatever happens, one JSON object and exit code 0."""

import contextlib
import json
import os
import sys

from gitsnap.agents.adapters import ADAPTERS, INSTALLABLE
from gitsnap.agents.payload import Payload, read_fields
from gitsnap.api.environment import read_environment
from gitsnap.errors import SnapError
from gitsnap.recorder.events import UNREADABLE_EVENT, Event, Reply
from gitsnap.render.text import safe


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
    adapter, payload = ADAPTERS[args[0]], Payload({}, environment.variables)
    try:
        payload = payload._replace(fields=read_fields(sys.stdin.buffer))
        adapter = next((other for other in ADAPTERS.values() if other.sent(payload)), adapter)
        event = adapter.parse(payload)
        if event is None:
            return adapter.reply(payload, "", "")
        from gitsnap.recorder.delivery import deliver

        reply = deliver(event, environment)
    except (SnapError, OSError) as error:
        from gitsnap.recorder.delivery import keep_failure

        unread = Event("", UNREADABLE_EVENT, adapter.name, "", adapter.launch_folder(payload) or os.curdir)
        reply = Reply(warning=keep_failure(unread, error, environment))
    context = ""
    if reply.brief or reply.compacted or reply.put_back:
        from gitsnap.render.context import context_text  # loads every result class

        context = context_text(reply, adapter.context_bytes)
    return adapter.reply(payload, context, safe(reply.warning))
