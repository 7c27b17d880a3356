"""What is recorded when a conversation starts and ends."""

from gitsnap.briefs.handoff import hand_off
from gitsnap.capture.scanner import Scanner
from gitsnap.conversations.keeping import keep_unkept_turn
from gitsnap.recorder.conversation import Conversation
from gitsnap.recorder.events import ODD_EVENT, Event, Reply
from gitsnap.repo.caller import Caller
from gitsnap.repo.state_files import ACTIVITY, HOOK_ERROR, UNKEPT_TURN
from gitsnap.sessions.activity import Activity
from gitsnap.sessions.closing import post, take_post, tidy_up
from gitsnap.sessions.crashes import forget_agent_process, has_crashed, is_surely_dead, note_agent_process
from gitsnap.sessions.nesting import hand_back
from gitsnap.sessions.steps import look, watching
from gitsnap.sessions.turns import Stop, end_turn
from gitsnap.store.conversations import sessions_with_unkept_turns
from gitsnap.store.lookup import pointer_to
from gitsnap.store.pointers import conversation_key
from gitsnap.store.session import StoredSession
from gitsnap.store.turns import open_turn


def on_start(scanner: Scanner, caller: Caller, event: Event) -> Reply:
    """Open or continue the conversation's session, and hand the model the newest brief."""
    for other in sessions_with_unkept_turns(scanner.repo):
        keep_unkept_turn(other)
        if has_crashed(other):  # nothing more will come
            scanner.repo.state(UNKEPT_TURN, other.uid).remove()
    conversation = Conversation(scanner, caller, event.conversation)
    session, left = conversation.start(event.cause)
    if session is None:
        return Reply()
    _end_calls_of_the_dead(scanner, session)
    conversation.mark_active()
    if left:
        post(left, scanner)
    conversation.compacted.remove()
    if event.started_at:  # not the present time: its first prompt may have been recorded meanwhile
        conversation.started.write(f"{pointer_to(session)}\0{event.started_at}")
    failure = scanner.repo.state(HOOK_ERROR)
    if event.cause not in ("clear", "compact") and failure.text().partition(": ")[0].endswith(ODD_EVENT):
        failure.remove()
    if event.reply_is_lost:
        conversation.unbriefed.write(pointer_to(session))
    reply = briefing(scanner, session, event.cause, event.conversation)
    note_agent_process(session)
    return reply


def _end_calls_of_the_dead(scanner: Scanner, session: StoredSession) -> None:
    """Stop suspecting a killed agent's last command of what the next agent changes."""
    repo = scanner.repo
    if dead := [turn for uid, turn in Activity(repo).turns.items() if is_surely_dead(repo, uid)]:
        with watching(repo) as activity:
            for turn in dead:
                if activity.own_running(turn.conversation):
                    look(session, activity, scanner.sight())  # for what it wrote before
                activity.lapse_calls(turn.conversation)


def _forget_calls(scanner: Scanner, session: StoredSession | None, conversation: str) -> None:
    """Stop reckoning with the calls of a conversation that has ended, once their work is seen."""
    if scanner.repo.state(ACTIVITY).read():
        with watching(scanner.repo) as activity:
            if session and activity.own_running(conversation):
                look(session, activity, scanner.sight())
            activity.drop_calls(conversation, even_background=True)


def briefing(scanner: Scanner, session: StoredSession, cause: str, conversation: str) -> Reply:
    """Return what a conversation is told when it starts for this cause."""
    if not scanner.repo.settings.enabled("snap.autoBrief", default=True):
        return Reply()
    told = hand_off(scanner, session, cause, conversation_key(conversation))
    return Reply(compacted=cause == "compact", **told._asdict())


def on_end(scanner: Scanner, caller: Caller, event: Event) -> Reply:
    """Post the conversation's own session, unless another conversation is about to continue it."""
    conversation = Conversation(scanner, caller, event.conversation)
    session = conversation.current()
    _forget_calls(scanner, session, conversation_key(event.conversation))
    for its_own in filter(None, (session, conversation.own())):
        forget_agent_process(its_own)
    conversation.started.remove()
    if event.cause in ("clear", "resume"):
        conversation.hand_over()
        return Reply()
    if session and session.header.agent is None and open_turn(session):
        end_turn(session, scanner, Stop("", failed=True))  # whoever ran `pre` takes its post
    if conversation.session_to_post():
        with scanner.repo.tree_lock:  # the event may come twice
            if session := conversation.session_to_post():
                session = take_post(session, scanner)
                hand_back(session)
        if session:
            tidy_up(session)
    return Reply()
