"""What is recorded when a conversation starts and ends."""

from gitsnap.briefs.handoff import hand_off
from gitsnap.capture.scanner import Scanner
from gitsnap.conversations.keeping import keep_unkept_turn
from gitsnap.recorder.conversation import Conversation
from gitsnap.recorder.events import ODD_EVENT, Event, Reply
from gitsnap.repo.caller import Caller
from gitsnap.repo.repo import Repo
from gitsnap.repo.state_files import HOOK_ERROR, UNKEPT_TURN
from gitsnap.sessions.activity import Activity
from gitsnap.sessions.closing import post, take_post, tidy_up
from gitsnap.sessions.crashes import forget_agent_process, has_crashed, is_surely_dead, note_agent_process
from gitsnap.sessions.nesting import hand_back
from gitsnap.sessions.steps import watching
from gitsnap.sessions.turns import Stop, end_turn
from gitsnap.store.conversations import sessions_with_unkept_turns
from gitsnap.store.lookup import pointer_to
from gitsnap.store.session import StoredSession
from gitsnap.store.turns import open_turn


def on_start(scanner: Scanner, caller: Caller, event: Event) -> Reply:
    """Open or continue the conversation's session, and hand the model the newest brief."""
    for other in sessions_with_unkept_turns(scanner.repo):
        keep_unkept_turn(other)
        if has_crashed(other):  # nothing more will come
            scanner.repo.state(UNKEPT_TURN, other.uid).remove()
    _end_calls_of_the_dead(scanner.repo)
    conversation = Conversation(scanner, caller, event.conversation)
    session, left = conversation.start(event.cause)
    if session is None:
        return Reply()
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
    reply = briefing(scanner, session, event.cause)
    note_agent_process(session)
    return reply


def _end_calls_of_the_dead(repo: Repo) -> None:
    """Stop suspecting a killed agent's last command of what the next agent changes."""
    if dead := [turn for uid, turn in Activity(repo).turns.items() if is_surely_dead(repo, uid)]:
        with watching(repo) as activity:
            for turn in dead:
                activity.lapse_calls(turn.conversation)


def briefing(scanner: Scanner, session: StoredSession, cause: str) -> Reply:
    """Return what a conversation is told when it starts for this cause."""
    if not scanner.repo.settings.enabled("snap.autoBrief", default=True):
        return Reply()
    return Reply(compacted=cause == "compact", **hand_off(scanner, session, cause)._asdict())


def on_end(scanner: Scanner, caller: Caller, event: Event) -> Reply:
    """Post the conversation's own session, unless another conversation is about to continue it."""
    conversation = Conversation(scanner, caller, event.conversation)
    session = conversation.current()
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
