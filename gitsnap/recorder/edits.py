"""What is recorded before an edit tool writes."""

import contextlib
import os

from gitsnap.capture.scanner import Scanner
from gitsnap.errors import SnapError
from gitsnap.recorder.conversation import Conversation
from gitsnap.recorder.events import Event, Reply
from gitsnap.repo.caller import Caller
from gitsnap.sessions.backups import back_up
from gitsnap.sessions.turns import begin_turn, open_turn
from gitsnap.store.session import StoredSession


def on_edit(scanner: Scanner, caller: Caller, event: Event) -> Reply:
    """Back up each file that the tool is about to change."""
    call = event.call
    # An edit tool writes through a symlink. A patch may also delete or move the link itself.
    links = filter(os.path.islink, call.paths) if call.may_remove else ()
    paths = list(dict.fromkeys([*map(os.path.realpath, call.paths), *links]))
    conversation = Conversation(scanner, caller, event.conversation)
    if paths and (session := conversation.current() or _join_turn(scanner, conversation)):
        try:
            back_up(session, paths, automatic=True)
        except SnapError as error:
            if error.code == "cannot-back-up" and paths[1:]:
                for path in paths:  # one path that cannot be read must not cost the others their backup
                    with contextlib.suppress(SnapError):
                        back_up(session, [path], automatic=True)
            raise
    return Reply()


def _join_turn(scanner: Scanner, conversation: Conversation) -> StoredSession | None:
    """Open a session; in a linked work tree also a turn, since an agent enters one with no prompt."""
    repo, session = scanner.repo, conversation.session()
    if session and repo.git_dir != repo.shared.path:
        with repo.tree_lock:
            if not open_turn(session.reloaded()):
                begin_turn(session, scanner, "")
    return session
