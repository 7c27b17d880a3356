"""`git snap hook AGENT`: whatever happens, one JSON object and exit code 0.

An agent waits for this before each edit, so every module is imported only where it is needed.
"""

from __future__ import annotations

import contextlib
import json
import os
import sys
import time
from collections.abc import Callable

from gitsnap.agents.events import Event, read_payload
from gitsnap.agents.protocols import EDIT, END, PROTOCOLS, SHELL, START
from gitsnap.errors import SnapError, from_os_error

TYPE_CHECKING = False
if TYPE_CHECKING:
    from gitsnap.store.state import StateDir

_UNREADABLE_EVENT = "input"


def run_hook(args: list[str]) -> int:
    with contextlib.suppress(KeyboardInterrupt, OSError):
        reply = json.dumps(_answer(args)).encode() + b"\n"
        with open(1, "wb", closefd=False) as stdout:
            stdout.write(reply)
    return 0


def _answer(args: list[str]) -> dict[str, object]:
    if len(args) != 1 or args[0] not in PROTOCOLS or sys.stdin is None or sys.stdin.isatty():
        return {"systemMessage": f"usage: git snap hook {'|'.join(PROTOCOLS)} < EVENT.json"}
    event = Event(args[0], {"hook_event_name": _UNREADABLE_EVENT})
    context = warning = ""
    try:
        event = Event(args[0], read_payload(sys.stdin.buffer))
        if event.kind == END:
            warning = _outliving_us(lambda: _attempt(event)[1])
        elif event.kind:
            context, warning = _attempt(event)
    except (SnapError, OSError) as error:
        warning = _failed(event, error, None)
    if warning and event.agent == "cursor":  # its replies have no field for this
        print(warning, file=sys.stderr)
    return event.reply(context, warning)


def _attempt(event: Event) -> tuple[str, str]:
    """The context for the model, and the warning for the user."""
    context, state = "", None
    try:
        run = None
        if event.kind == SHELL:
            from gitsnap.agents.shell import observed_run

            if (run := observed_run(event)) is None:
                return "", ""
        from gitsnap.agents.places import places_for
        from gitsnap.store.workspace import Workspace

        for place in places_for(event, run.folder if run else None):
            with Workspace(place) as workspace:
                state = workspace.tree_state
                if event.kind not in (EDIT, START, END):
                    workspace.scan_ahead()  # git works while the rest is imported
                from gitsnap.agents.recording import record

                context = record(workspace, event, run)
                _forget_failure(state, event)
    except Exception as error:  # noqa: BLE001 - a crash must not stop the agent either
        return context, _failed(event, error, state)
    return context, ""


def _failed(event: Event, error: Exception, state: StateDir | None) -> str:
    """Keeps the failure for `status`, and words it for the user."""
    from gitsnap.agents.places import recorded_place
    from gitsnap.render.text import safe
    from gitsnap.store.workspace import HOOK_ERROR, Workspace

    if isinstance(error, OSError):
        error = from_os_error(error)
    if isinstance(error, SnapError):
        cause = "; ".join(filter(None, (error.message, error.hint)))
    else:
        cause = f"a bug in gitsnap: {error!r}"
    cause = safe(cause[:1000])
    with contextlib.suppress(SnapError, OSError):  # the failure may be that nothing can be written
        if state is None and (place := recorded_place(event.folder)):
            state = Workspace(place).tree_state
        if state:
            now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
            state.write(HOOK_ERROR, f"{now} {event.agent} {event.name}: {cause}")
    return f"git snap could not record {event.name}: {cause}"


def _forget_failure(state: StateDir, event: Event) -> None:
    from gitsnap.store.workspace import HOOK_ERROR

    failed_event = state.text(HOOK_ERROR).partition(": ")[0].rpartition(" ")[2]
    if failed_event in (event.name, _UNREADABLE_EVENT):
        state.remove(HOOK_ERROR)


def _outliving_us(work: Callable[[], str]) -> str:
    """Waits for `work`, which goes on if an exiting agent kills this process, its group or its tree."""
    answer, answering = os.pipe()
    if child := os.fork():
        os.close(answering)
        os.waitpid(child, 0)
        with open(answer, "rb") as pipe:
            return pipe.read().decode()
    try:
        os.setsid()
        if os.fork() == 0:
            nowhere = os.open(os.devnull, os.O_RDWR)
            for stream in (0, 1, 2):  # or the agent would wait for them to close
                os.dup2(nowhere, stream)
            os.write(answering, work().encode())
    finally:
        os._exit(0)
