"""Keeping the transcript that an event names. It lies outside the work tree, where no watcher may read."""

import contextlib
import os

from gitsnap.capture.scanner import Scanner
from gitsnap.conversations.growth import size_of
from gitsnap.conversations.keeping import NOT_KEPT, is_kept, keep_conversation
from gitsnap.recorder.conversation import Conversation
from gitsnap.recorder.events import LEFT_WORK_TREE, PROMPT, TURN_END, Event
from gitsnap.repo import state_files
from gitsnap.repo.caller import Caller
from gitsnap.repo.repo import Repo
from gitsnap.repo.state import StateFile
from gitsnap.store.conversations import ConversationPart, known_transcript, note_unkept_transcript
from gitsnap.store.pointers import conversation_key
from gitsnap.store.retention import sweep
from gitsnap.system.detaching import start_detached

_MOST_WAITED_FOR = 128 << 10  # a larger transcript is compared and stored after the hook has answered


def _opening(repo: Repo, event: Event) -> ConversationPart:
    folder = os.path.realpath(event.launch_folder or event.folder)
    return ConversationPart(event.agent, event.conversation, folder, repo.relative(folder) or "")


def note_transcript(scanner: Scanner, caller: Caller, event: Event) -> None:
    """Note the file that a start or a prompt names, so that a turn which is killed can still be stored."""
    repo, session = scanner.repo, Conversation(scanner, caller, event.conversation).current()
    _pass_on_warnings(repo, event)
    if session is None:
        return
    key = conversation_key(event.conversation)
    if known_transcript(repo, key) != event.transcript:
        repo.state(state_files.CONVERSATION_TRANSCRIPT, key).write(f"{session.uid} {event.transcript}")
    if event.kind == PROMPT and is_kept(session, event.agent):
        note_unkept_transcript(session, _opening(repo, event), event.transcript)


def keep_transcript(scanner: Scanner, caller: Caller, event: Event) -> None:
    """Store its new part with the session that has the conversation's last turn."""
    repo, conversation = scanner.repo, Conversation(scanner, caller, event.conversation)
    _pass_on_warnings(repo, event)
    session = conversation.current()
    if session is None or not session.header.turns:
        session = conversation.own()
    if session is None or event.cause == LEFT_WORK_TREE or not is_kept(session, event.agent):
        return
    try:
        size = size_of(event.transcript)
    except (OSError, ValueError) as error:
        if event.kind == TURN_END:
            repo.warn(f"{NOT_KEPT}: cannot read {event.transcript}: {getattr(error, 'strerror', error)}")
        return
    opening = _opening(repo, event)
    if event.kind != TURN_END or size <= _MOST_WAITED_FOR:
        keep_conversation(session, opening, event.transcript, size)
        sweep(repo)
        return

    def keep_and_leave_warnings() -> None:
        repo.take_warnings()  # the hook tells of those so far
        keep_conversation(session, opening, event.transcript, size)
        if warnings := repo.take_warnings():
            _untold(repo, event).write("\0".join((session.uid, *warnings)))
        locked.close()
        sweep(repo)

    note_unkept_transcript(session, opening, event.transcript)  # whoever wants it sooner stores it too
    repo.shared.close()
    repo.private.close()
    with contextlib.ExitStack() as locked:
        locked.enter_context(repo.tree_lock)  # the new process keeps it, so no turn begins meanwhile
        start_detached(keep_and_leave_warnings)


def _untold(repo: Repo, event: Event) -> StateFile:
    return repo.state(state_files.CONVERSATION_UNTOLD, conversation_key(event.conversation))


def _pass_on_warnings(repo: Repo, event: Event) -> None:
    """Give the warnings that came after the last hook had answered."""
    untold = _untold(repo, event)
    for warning in untold.text().split("\0")[1:]:
        repo.warn(warning)
        untold.remove()
