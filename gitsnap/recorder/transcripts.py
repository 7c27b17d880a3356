"""Keeping the transcript that an event names. It lies outside the work tree, where no watcher may read."""

import contextlib
import os

from gitsnap.capture.scanner import Scanner
from gitsnap.conversations.keeping import is_kept, keeping_conversation
from gitsnap.recorder.conversation import Conversation, known_transcript
from gitsnap.recorder.events import LEFT_WORK_TREE, PROMPT, TURN_END, Event
from gitsnap.repo import state_files
from gitsnap.repo.caller import Caller
from gitsnap.repo.repo import Repo
from gitsnap.store.conversations import ConversationPart, note_unkept_transcript
from gitsnap.store.lookup import conversation_key


def _opening(repo: Repo, event: Event) -> ConversationPart:
    folder = os.path.realpath(event.launch_folder or event.folder)
    return ConversationPart(event.agent, event.conversation, folder, repo.relative(folder) or "")


def note_transcript(scanner: Scanner, caller: Caller, event: Event) -> None:
    """Note the file that a start or a prompt names, so that a turn which is killed can still be stored."""
    repo, session = scanner.repo, Conversation(scanner, caller, event.conversation).current()
    if session is None:
        return
    if known_transcript(repo, event.conversation) != event.transcript:
        known = repo.state(state_files.CONVERSATION_TRANSCRIPT, conversation_key(event.conversation))
        known.write(f"{session.uid} {event.transcript}")
    if event.kind == PROMPT and is_kept(session, event.agent):
        note_unkept_transcript(session, _opening(repo, event), event.transcript)


def keeping_transcript(
    scanner: Scanner, caller: Caller, event: Event
) -> contextlib.AbstractContextManager[None]:
    """Store its new part after the block, with the session that has the conversation's last turn."""
    conversation = Conversation(scanner, caller, event.conversation)
    session = conversation.current()
    if session is None or not session.header.turns:
        session = conversation.own()
    if session is None or event.cause == LEFT_WORK_TREE:
        return contextlib.nullcontext()
    opening = _opening(session.repo, event)
    return keeping_conversation(session, opening, event.transcript, must_exist=event.kind == TURN_END)
