"""What is recorded at a prompt, at a turn's end and before a compaction."""

from gitsnap.capture.scanner import Scanner
from gitsnap.recorder.conversation import Conversation
from gitsnap.recorder.events import FAILURE, Event, PutBack, Reply
from gitsnap.repo.caller import Caller
from gitsnap.sessions.claims import note_claim
from gitsnap.sessions.losses import losses_of
from gitsnap.sessions.nesting import follow_prompt
from gitsnap.sessions.snapshots import checkpoint
from gitsnap.sessions.turns import Stop, begin_turn, continue_turn, end_turn
from gitsnap.store.lookup import pointer_to
from gitsnap.store.pointers import conversation_key
from gitsnap.store.records import OperationPart
from gitsnap.store.session import StoredSession
from gitsnap.store.shelf import StoredRecord
from gitsnap.store.turns import open_turn
from gitsnap.store.unfinished import without_finished_visits
from gitsnap.store.views import operation_view, record_view

# Some agents pass these on as prompts, above all without a terminal.
_COMPACTING = ("/compact", "/compress")


def on_prompt(scanner: Scanner, caller: Caller, event: Event) -> Reply:
    """Begin a turn, and tell the model what was put back since the last one."""
    conversation = Conversation(scanner, caller, event.conversation)
    session = conversation.session()
    if session is None:
        return Reply()
    conversation.mark_active()
    if event.prompt.strip().partition(" ")[0] in _COMPACTING:
        conversation.aside.write(pointer_to(session))
        return Reply()
    conversation.aside.remove()
    reply = _owed(scanner, conversation, session, event)  # before this turn becomes the last one here
    key, restores = conversation_key(event.conversation), []
    if conversation.repeats_request(event.request, is_guess=event.request_is_guess) or event.continues:
        continue_turn(session, scanner, key, begin=True)
    else:
        restores = without_finished_visits(begin_turn(session, scanner, event.prompt, key))
        follow_prompt(session)
    latest = session.reloaded() if restores else session
    return reply._replace(put_back=tuple(_put_back(latest, restore) for restore in restores))


def _owed(scanner: Scanner, conversation: Conversation, session: StoredSession, event: Event) -> Reply:
    """Return the hand-off that no start event could bring, if one is due."""
    confirmed = bool(event.compacted_at) and 0 < conversation.last_heard_at() < event.compacted_at
    compacted = confirmed or bool(conversation.compacted.read())
    if not (compacted or conversation.unbriefed.read()):
        return Reply()
    from gitsnap.recorder.lifetime import briefing  # loads the verdict, which few prompts need

    conversation.compacted.remove()
    conversation.unbriefed.remove()
    reply = briefing(scanner, session, "compact" if compacted else "clear", event.conversation)
    return reply._replace(unconfirmed=not confirmed)


def _put_back(session: StoredSession, restore: StoredRecord) -> PutBack:
    undone = session.get("log", restore.part(OperationPart).undoes)
    return PutBack(operation_view(session, restore), record_view(session, undone) if undone else None)


def on_turn_end(scanner: Scanner, caller: Caller, event: Event) -> Reply:
    """Close the conversation's open turn."""
    conversation = Conversation(scanner, caller, event.conversation)
    session, own = conversation.current(), conversation.own()
    stop = Stop(event.message, failed=event.cause == FAILURE)
    if session:
        turn = open_turn(session)
        session = end_turn(session, scanner, stop)
        for loss in losses_of(session, turn) if turn else ():
            scanner.repo.warn(loss.message)
        if turn or not conversation.aside.read():
            _check_claim(session, event.message)
    # The turn began in its own session, and the agent opened another on the way.
    if own and (session is None or own.uid != session.uid) and open_turn(own):
        end_turn(own, scanner, stop)
    return Reply()


def _check_claim(session: StoredSession, message: str) -> None:
    """Warn if the agent says that the tests pass, and the evidence does not bear it out."""
    if claimed := note_claim(session, message):
        from gitsnap.compare.judging import doubted_claim  # loads the verdict and every flag

        if doubt := doubted_claim(claimed):
            session.repo.warn(doubt)


def on_compaction(scanner: Scanner, caller: Caller, event: Event) -> Reply:
    """Take a checkpoint. If no event will follow, have the next prompt bring the brief."""
    conversation = Conversation(scanner, caller, event.conversation)
    if session := conversation.session():
        checkpoint(session, scanner)
        if event.unannounced:
            conversation.compacted.write(pointer_to(session))
    return Reply()
