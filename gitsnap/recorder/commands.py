"""What is recorded after an agent's shell command."""

from gitsnap.capture.scanner import Scanner
from gitsnap.recorder.conversation import Conversation
from gitsnap.recorder.events import Event, Reply
from gitsnap.recorder.shell import summary_of, test_command
from gitsnap.repo.caller import Caller
from gitsnap.repo.finding import recorded_location
from gitsnap.sessions.evidence import record_observed_run


def on_command(scanner: Scanner, caller: Caller, event: Event) -> Reply:
    """Keep the result of a command that ran this work tree's tests."""
    repo, call = scanner.repo, event.call
    tests, summary = test_command(call), summary_of(call)
    if tests is None or summary is None:
        return Reply()
    folder = tests.folder(call.folder, repo.environment)
    if recorded_location(folder, repo.environment) == repo.location and (
        session := Conversation(scanner, caller, event.conversation).session()
    ):
        exit_code = call.exit_code if tests.sets_exit_code else None
        record_observed_run(session, scanner, call.command, tests.runner, summary, exit_code)
    return Reply()
