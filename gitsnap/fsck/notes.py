"""Notes against the records that they are derived from."""

import contextlib
import json

from gitsnap.errors import SnapError
from gitsnap.fsck.audit import Audit
from gitsnap.fsck.survey import Inventory, Survey
from gitsnap.git.integrity import forget_reflog
from gitsnap.git.refs import Move, list_refs
from gitsnap.store.names import NOTES_REF
from gitsnap.store.notes import Edits, Lines, Notes, is_ours, uid_of


def check_notes(audit: Audit, inventory: Inventory, sessions: list[Survey]) -> None:
    objects = inventory.store.objects
    tip = list_refs(inventory.store.git, NOTES_REF).get(NOTES_REF)
    whole = tip is None or (objects.commit(tip) is not None and inventory.reach.is_whole(tip))
    if not whole and not inventory.reach.users_history_is_whole:
        message = "they cannot be judged while the repository's own history is damaged; see: git fsck"
        audit.report("damaged-repository", NOTES_REF, message, mendable=False)
        return
    present: Lines = {}
    with contextlib.suppress(SnapError):
        present = Notes(objects, tip).all()
    edits = _corrections(present, sessions)
    if whole and not edits:
        return
    message = f"the notes on {len(edits)} of the commits differ from the records"
    if audit.report("wrong-notes", NOTES_REF, message if whole else "the notes cannot be read"):
        audit.set_aside(inventory.store, "notes.json", json.dumps(present, indent=1))
        if not whole:  # start afresh, with the lines that could be read
            edits = {oid: {**present.get(oid, {}), **edits.get(oid, {})} for oid in {*present, *edits}}
        mended = Notes(objects, tip if whole else None).edited(edits)
        audit.move(inventory.store, [Move(NOTES_REF, tip, mended)])
        forget_reflog(inventory.store.git, NOTES_REF)


def _corrections(present: Lines, sessions: list[Survey]) -> Edits:
    """Return the edits that the notes need, on any commit: git copies them on amend and rebase."""
    wanted: Lines = {}
    texts: dict[str, str] = {}
    for survey in sessions:
        if survey.usable:
            own_line, derived = survey.notes
            texts.update(own_line)
            for commit, lines in derived.items():
                wanted.setdefault(commit, {}).update(lines)
                texts.update(lines)
    all_known = all(survey.usable for survey in sessions)
    edits: dict[str, dict[str, str | None]] = {}
    for commit in {*present, *wanted}:
        lines = present.get(commit, {})
        for key in filter(is_ours, {*lines, *wanted.get(commit, {})}):
            if lines.get(key) != texts.get(key) and (all_known or uid_of(key) in texts):
                edits.setdefault(commit, {})[key] = texts.get(key)
    return edits
