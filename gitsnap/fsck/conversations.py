"""The conversations in the private store. One that is damaged cannot be mended, only let go."""

from gitsnap.errors import SnapError
from gitsnap.fsck.audit import Audit
from gitsnap.fsck.survey import Survey
from gitsnap.git.integrity import broken_refs
from gitsnap.git.reader import damaged
from gitsnap.git.refs import Move
from gitsnap.store.conversations import (
    CONVERSATION_REFS,
    KeptConversation,
    commit_conversations,
    conversation_refs,
    conversation_shelf,
    conversations_on,
)
from gitsnap.store.write import ShelfEdit


def check_conversations(audit: Audit, sessions: list[Survey]) -> None:
    repo, private = audit.repo, audit.repo.private
    names = {survey.uid: survey.name for survey in sessions if survey.shelves}
    for ref in broken_refs(private.git, private.path, f"{CONVERSATION_REFS}*"):
        if audit.report("broken-ref", audit.shown(f"{private.path}/{ref}"), "the ref holds no object id"):
            audit.move_aside(private, f"{private.path}/{ref}")
    for uid, commit in conversation_refs(repo).items():
        if uid not in names:
            is_orphan = all(survey.usable for survey in sessions)
            goes = is_orphan and audit.report(
                "orphaned-data", f"{uid} (conversations)", "its session is gone"
            )
        elif (uid, commit) in audit.sound:
            continue
        else:
            try:
                _check_shelf(audit, uid, names[uid])
                continue
            except SnapError as error:
                is_damage = error.code != "newer-format"
                goes = is_damage and audit.report(
                    "damaged-record", f"{names[uid]} (conversations)", error.message
                )
        if goes:
            audit.move(private, [Move(CONVERSATION_REFS + uid, commit, None)])


def _check_shelf(audit: Audit, uid: str, name: str) -> None:
    shelf = conversation_shelf(audit.repo, uid)
    if shelf is None:
        raise damaged("its commit is missing")
    faults = {kept.record.id: fault for kept in conversations_on(shelf) if (fault := _fault(kept))}
    broken = [record_id for record_id, fault in faults.items() if audit.report("damaged-record", name, fault)]
    if broken:
        edit = ShelfEdit(shelf.objects, shelf)
        edit.drop(broken)
        commit_conversations(audit.repo, edit, shelf.header)
    # A corrupt part is missed only once a repair has set it aside.
    if not faults and all(problem.code != "corrupt-object" for problem in audit.problems):
        audit.sound.add((uid, shelf.commit))


def _fault(kept: KeptConversation) -> str:
    try:
        kept.verify()
    except SnapError as error:
        return error.message
    return ""
