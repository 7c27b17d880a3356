"""Keeping the transcript that an event names. It lies outside the work tree, so no watcher comes here."""

import os

from gitsnap.capture.scanner import Scanner
from gitsnap.conversations.keeping import keep_conversation
from gitsnap.recorder.conversation import Conversation
from gitsnap.recorder.events import LEFT_WORK_TREE, TURN_END, Event
from gitsnap.repo.caller import Caller
from gitsnap.store.conversations import ConversationPart


def keep_transcript(scanner: Scanner, caller: Caller, event: Event) -> None:
    """Store its new part with the session that has the conversation's last turn."""
    conversation = Conversation(scanner, caller, event.conversation)
    session = conversation.current()
    if session is None or not session.header.turns:
        session = conversation.own()
    if session and event.cause != LEFT_WORK_TREE:
        folder = os.path.realpath(event.launch_folder or event.folder)
        opening = ConversationPart(
            event.agent, event.conversation, folder, session.repo.relative(folder) or ""
        )
        keep_conversation(session, opening, event.transcript, ended=event.kind == TURN_END)
