"""What is recorded before and after each call of a tool that may write."""

import contextlib
import os

from gitsnap.capture.bounds import Bounds, git_folders
from gitsnap.capture.scanner import Scanner
from gitsnap.errors import SnapError
from gitsnap.policy import is_safe_path
from gitsnap.recorder.conversation import Conversation
from gitsnap.recorder.events import Event, Reply, ToolCall
from gitsnap.recorder.workspaces import reached_repositories
from gitsnap.repo import state_files
from gitsnap.repo.caller import Caller
from gitsnap.repo.repo import Repo
from gitsnap.sessions.activity import BACKGROUND, BEHIND, RUNNING, Activity, OpenCall
from gitsnap.sessions.backups import back_up
from gitsnap.sessions.steps import changed_while_it_ran, ignored_at_risk, look, watching
from gitsnap.store.names import now_ms
from gitsnap.store.pointers import conversation_key
from gitsnap.store.records import StepLog
from gitsnap.store.session import StoredSession
from gitsnap.store.steps import append_steps
from gitsnap.store.turns import open_turn

_MOST_LABEL = 2000


def _written_paths(call: ToolCall) -> list[str]:
    # An edit tool writes through a symlink. A patch may also delete or move the link itself.
    links = filter(os.path.islink, call.paths) if call.may_remove else ()
    return list(dict.fromkeys([*map(os.path.realpath, call.paths), *links]))


def _opened(repo: Repo, event: Event) -> tuple[str, OpenCall]:
    """Return the event's call as the work tree's activity keeps it, with its key."""
    call, conversation = event.call, conversation_key(event.conversation)
    paths = tuple(repo.relative(path) or path for path in _written_paths(call))
    label = call.command or " ".join((call.tool, *paths))
    opened = OpenCall(
        conversation, label[:_MOST_LABEL], paths, now_ms(), folder=call.folder, may_linger=call.may_linger
    )
    return f"{conversation} {call.id}", opened


def _session_in_turn(scanner: Scanner, caller: Caller, event: Event, *, begin: bool) -> StoredSession | None:
    """Return the conversation's session. Work after a stop goes on in the last turn, or may `begin` one."""
    conversation = Conversation(scanner, caller, event.conversation)
    session = conversation.session() if begin else conversation.current()
    # An agent that stands elsewhere sends its prompts and stops there.
    if session is None or open_turn(session) or scanner.repo.relative(caller.folder) is None:
        return session
    from gitsnap.sessions.turns import continue_turn  # loads all that a snapshot needs

    return continue_turn(session, scanner, conversation_key(event.conversation), begin=begin)


def _look_around(session: StoredSession, scanner: Scanner, activity: Activity, own: list[OpenCall]) -> None:
    """Look at whatever the conversation's calls may write."""
    repo = session.repo
    if all(call.paths for call in own) and os.path.exists(repo.state(state_files.LAST_LOOK).path):
        bounds = Bounds(git_folders(repo))
        named = {path for call in own for path in call.paths if is_safe_path(path)}
        paths = tuple(path for path in sorted(named) if not bounds.folder_around(path))
        look(session, activity, paths)
    else:
        look(session, activity, scanner.sight())


def before_call(scanner: Scanner, caller: Caller, event: Event) -> Reply:
    """Look, so that what changed until now is not laid on this call; and back up the files that it names."""
    session = _session_in_turn(scanner, caller, event, begin=True)
    if session is None:
        return Reply()
    key, call = _opened(scanner.repo, event)
    try:
        if scanner.repo.is_workspace:
            from gitsnap.sessions.joining import join_repositories  # loads all that a snapshot needs

            reached = reached_repositories(scanner.repo.root, event, scanner.repo.environment)
            join_repositories(session, scanner, reached)
            session = session.reloaded()
        if turn := open_turn(session):
            with watching(scanner.repo) as activity:
                activity.join_turn(session.uid, turn.id, call.conversation)
                _look_around(session, scanner, activity, [call, *activity.own_running(call.conversation)])
                activity.lapse_calls(call.conversation)
                activity.calls[key] = call._replace(at_risk=ignored_at_risk(scanner.repo, event.call.command))
                if event.call.command:  # the first release's hooks told only of its end
                    activity.note_paired(call.conversation)
    finally:
        _back_up(session, _written_paths(event.call))
    return Reply()


def _back_up(session: StoredSession, paths: list[str]) -> None:
    try:
        if paths:
            back_up(session, paths, automatic=True)
    except SnapError as error:
        if error.code == "cannot-back-up" and paths[1:]:
            for path in paths:  # one path that cannot be read must not cost the others their backup
                with contextlib.suppress(SnapError):
                    back_up(session, [path], automatic=True)
        raise


def finish_call(scanner: Scanner, caller: Caller, event: Event) -> OpenCall | None:
    """Look at what a call has done. Return it, with what changed meanwhile, if its start was seen."""
    now = now_ms()  # before any wait for a lock
    session = _session_in_turn(scanner, caller, event, begin=False)
    turn = open_turn(session) if session else None
    if session is None or turn is None:
        return None
    key, unseen = _opened(scanner.repo, event)
    with watching(scanner.repo) as activity:
        activity.join_turn(session.uid, turn.id, unseen.conversation)
        started = activity.calls.get(key)
        if not (started or event.call.tool):  # only an id, of a call that is already over
            return None
        call = (started or unseen).ended(now, event.call.duration_ms)
        if started:
            activity.note_paired(call.conversation)
        if any(
            changed_while_it_ran(scanner.repo, path, call) for path in call.changed
        ):  # seen before its end
            append_steps(scanner.repo, session.uid, turn.id, StepLog(ended_late=(key,)))
        activity.calls[key] = call if call.state in BEHIND else call._replace(state=RUNNING)
        _look_around(session, scanner, activity, [call])
        call = activity.calls.pop(key)
        if event.call.still_running:
            activity.calls[key] = call._replace(state=BACKGROUND, paths=())
    return call if started else None


def as_started(call: ToolCall, started: OpenCall) -> ToolCall:
    """Return an ended call with the folder that it started in, and its command if the end names none."""
    call = call._replace(folder=started.folder or call.folder)
    if call.command or started.state != BACKGROUND or len(started.label) == _MOST_LABEL:
        return call
    return call._replace(command=started.label)
