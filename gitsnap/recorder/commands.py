"""What is recorded after a call, above all of a shell that ran tests."""

from gitsnap.capture.scanner import Scanner
from gitsnap.recorder.calls import as_started, finish_call
from gitsnap.recorder.conversation import Conversation
from gitsnap.recorder.events import Event, Reply
from gitsnap.recorder.shell import has_plain_outcome, summary_of, test_command
from gitsnap.recorder.workspaces import is_in_inner_repository
from gitsnap.repo.caller import Caller
from gitsnap.repo.finding import recorded_location


def after_call(scanner: Scanner, caller: Caller, event: Event) -> Reply:
    """Look at what a call did, and keep its result if it ran this work tree's tests."""
    started = finish_call(scanner, caller, event)
    repo, call = scanner.repo, as_started(event.call, started) if started else event.call
    tests, summary = test_command(call), summary_of(call)
    if tests is None or not (summary or has_plain_outcome(call, tests)):
        return Reply()
    folder = tests.folder(call.folder, repo.environment)
    if (
        is_in_inner_repository(repo, folder) or recorded_location(folder, repo.environment) == repo.location
    ) and (session := Conversation(scanner, caller, event.conversation).session()):
        from gitsnap.sessions.evidence import Observed, record_observed_run  # loads all that a snapshot needs
        from gitsnap.sessions.tested_tree import Watched  # loads with it

        exit_code = call.exit_code if tests.sets_exit_code else None
        seen = Watched(started.started, started.changed) if started else None
        observed = Observed(call.command, tests.runner, folder, call.output, summary, exit_code, seen)
        record_observed_run(session, scanner, observed)
    return Reply()
