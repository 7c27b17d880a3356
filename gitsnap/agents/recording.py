"""What each event records."""

from __future__ import annotations

import contextlib
import os
from typing import TYPE_CHECKING

from gitsnap.agents.conversation import Conversation
from gitsnap.agents.events import Event
from gitsnap.agents.protocols import COMPACT, EDIT, END, PROMPT, START, TURN_END
from gitsnap.errors import SnapError
from gitsnap.store.workspace import Workspace

if TYPE_CHECKING:
    from gitsnap.agents.shell import ObservedRun
    from gitsnap.store.session import StoredSession


def record(workspace: Workspace, event: Event, run: ObservedRun | None) -> str:
    """Returns what the model should be told."""
    conversation = Conversation(workspace, event)
    if event.kind == START:
        return _start(workspace, conversation, event)
    if event.kind == PROMPT:
        return _begin_turn(workspace, conversation, event)
    if event.kind == EDIT:
        _back_up(workspace, conversation, event)
    elif event.kind == TURN_END:
        _end_turn(conversation)
    elif event.kind == COMPACT:
        _before_compaction(workspace, conversation, event)
    elif event.kind == END and event.text("reason") in ("clear", "resume"):
        conversation.hand_over()
    elif event.kind == END:
        workspace.scan_ahead()
        _end(workspace, conversation)
    elif run:
        _keep_evidence(conversation, run)
    return ""


def _start(workspace: Workspace, conversation: Conversation, event: Event) -> str:
    session, left = conversation.start(event.text("source"))
    if session is None:
        return ""
    conversation.mark_active()
    if left:
        from gitsnap.sessions.closing import post

        post(left)
    from gitsnap.agents.briefing import briefing

    return briefing(workspace, event.protocol.context_bytes, compacted=event.text("source") == "compact")


def _begin_turn(workspace: Workspace, conversation: Conversation, event: Event) -> str:
    from gitsnap.sessions.turns import begin_turn

    session = conversation.session()
    if session is None:
        return ""
    conversation.mark_active()
    restores = begin_turn(session, event.text("prompt"))
    compacted = workspace.tree_state.read(conversation.compacted)
    if not restores and not compacted:
        return ""
    from gitsnap.agents.briefing import briefing, rollback_notice

    room = event.protocol.context_bytes
    notice = rollback_notice(session.reloaded(), restores, room // 3)
    if not compacted:
        return notice
    workspace.tree_state.remove(conversation.compacted)
    return f"{notice}\n\n{briefing(workspace, room - len(notice.encode()) - 2, compacted=True)}".lstrip()


def _back_up(workspace: Workspace, conversation: Conversation, event: Event) -> None:
    # An edit tool writes through a symlink. A patch may also delete or move the link itself.
    named = event.edited_paths()
    links = filter(os.path.islink, named) if event.text("tool_name") in ("apply_patch", "Delete") else ()
    paths = list(dict.fromkeys([*map(os.path.realpath, named), *links]))
    session = (conversation.current() or _join_turn(workspace, conversation)) if paths else None
    if session is None:
        return
    from gitsnap.sessions.backups import back_up

    try:
        back_up(session, paths, automatic=True)
    except SnapError as error:
        if error.code != "cannot-back-up" or len(paths) == 1:
            raise
        for path in paths:  # one path that cannot be read must not cost the others their backup
            with contextlib.suppress(SnapError):
                back_up(session, [path], automatic=True)
        raise


def _join_turn(workspace: Workspace, conversation: Conversation) -> StoredSession | None:
    """An agent that enters a linked work tree does so in mid-turn, and no prompt opens one there."""
    session = conversation.session()
    if session and workspace.git_dir != workspace.shared.path:
        from gitsnap.sessions.turns import begin_turn, open_turn

        with workspace.tree_lock:
            if not open_turn(session.reloaded()):
                begin_turn(session, "")
    return session


def _keep_evidence(conversation: Conversation, run: ObservedRun) -> None:
    from gitsnap.sessions.evidence import record_observed_run

    if session := conversation.session():
        record_observed_run(session, run.command, run.runner, run.summary, run.exit_code)


def _end_turn(conversation: Conversation) -> None:
    from gitsnap.sessions.turns import end_turn, open_turn

    session, own = conversation.current(), conversation.own()
    if session:
        end_turn(session)
    # The turn began in its own session, and the agent opened another on the way.
    if own and (session is None or own.uid != session.uid) and open_turn(own):
        end_turn(own)


def _before_compaction(workspace: Workspace, conversation: Conversation, event: Event) -> None:
    from gitsnap.sessions.snapshots import checkpoint

    if session := conversation.session():
        checkpoint(session)
        # Gemini sends no event afterwards, and its automatic ones also come when nothing is compressed.
        if event.agent == "gemini" and event.text("trigger") == "manual":
            workspace.tree_state.write(conversation.compacted, "manual")


def _end(workspace: Workspace, conversation: Conversation) -> None:
    from gitsnap.sessions.closing import post
    from gitsnap.sessions.turns import end_turn, open_turn

    session = conversation.current()
    if session and session.header.agent is None and open_turn(session):
        end_turn(session)  # whoever ran `pre` takes its post
    if conversation.session_to_post():
        with workspace.tree_lock:  # the event may come twice
            if session := conversation.session_to_post():
                post(session)
