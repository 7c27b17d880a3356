"""Taking an event to the recorders of its work trees. A failure becomes a warning, never an exception."""

import contextlib
import os
import time

from gitsnap.capture.scanner import Scanner
from gitsnap.errors import SnapError, from_os_error
from gitsnap.git.discover import Location
from gitsnap.recorder.events import END, PROMPT, START, UNREADABLE_EVENT, Event, Reply
from gitsnap.recorder.gaps import lost_records
from gitsnap.recorder.recorder import Recorder
from gitsnap.recorder.repeats import first_arrival
from gitsnap.recorder.work_trees import locations_for
from gitsnap.repo.caller import Caller
from gitsnap.repo.finding import recorded_location
from gitsnap.repo.repo import Repo
from gitsnap.repo.state_files import HOOK_ERROR, PRUNING_DUE
from gitsnap.system.detaching import run_detached, start_detached
from gitsnap.system.environment import Environment

_MOST_CAUSE = 1000


def deliver(event: Event, environment: Environment, resident: Scanner | None = None) -> Reply:
    """Record an event, and return what the agent and the user should be told."""
    lost = lost_records(event, environment)
    if event.kind == END:  # an agent that exits may kill its hooks
        return Reply(warning=run_detached(lambda: _record(event, environment).warning))
    reply = _record(event, environment, resident)
    return reply._replace(warning="; ".join(filter(None, (lost, reply.warning))))


def _record(event: Event, environment: Environment, resident: Scanner | None = None) -> Reply:
    reply, location = Reply(), None
    try:
        for location in [resident.repo.location] if resident else locations_for(event, environment):
            repo = resident.repo if resident else Repo(location, environment)
            caller = Caller.from_variables(os.path.realpath(event.folder), environment.variables, event.agent)
            with first_arrival(repo, event) as is_new:
                if not is_new:
                    continue
                repo.in_hook = True
                reply = Recorder(repo, resident).handle(caller, event)
            if not resident and repo.state(PRUNING_DUE).exists():
                _prune_in_background(repo)
            if not resident and event.kind in (START, PROMPT, END):
                from gitsnap.recorder.watcher_life import tend_watcher  # loads sockets

                tend_watcher(repo, event)
            failure = repo.state(HOOK_ERROR)
            if failure.text().partition(": ")[0].rpartition(" ")[2] in (event.name, UNREADABLE_EVENT):
                failure.remove()
    except Exception as error:  # noqa: BLE001 - a crash must not stop the agent either
        return reply._replace(warning=keep_failure(event, error, environment, location))
    return reply


def _prune_in_background(repo: Repo) -> None:
    from gitsnap.store.retention import compact_private  # loads the whole store

    repo.state(PRUNING_DUE).remove()
    start_detached(lambda: compact_private(repo))


def keep_failure(
    event: Event, error: Exception, environment: Environment, location: Location | None = None
) -> str:
    """Keep a failure for `status`, and return it in words for the user."""
    if isinstance(error, OSError):
        error = from_os_error(error)
    if isinstance(error, SnapError):
        cause = "; ".join(filter(None, (error.message, error.hint)))[:_MOST_CAUSE]
    else:
        cause = f"a bug in gitsnap: {error!r}"[:_MOST_CAUSE]
    with contextlib.suppress(SnapError, OSError):  # the failure may be that nothing can be written
        if location := location or recorded_location(event.folder, environment):
            now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
            repo = Repo(location, environment)
            repo.state(HOOK_ERROR).write(f"{now} {event.agent} {event.name}: {cause}")
            if isinstance(error, SnapError) and error.code == "bad-setting":  # it will fail every event
                from gitsnap.recorder.conversation import unheard  # loads the whole store

                if not unheard(repo, event.conversation, [cause]):
                    return ""
    return f"git snap could not record {event.name}: {cause}"
