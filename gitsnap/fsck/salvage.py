"""Rebuilding a damaged session from its sound records, after setting the rest aside."""

import re
import shutil
from collections.abc import Collection

from gitsnap.fsck.audit import Audit
from gitsnap.fsck.survey import Survey, SurveyedShelf
from gitsnap.git.objects import TREE
from gitsnap.git.refs import Move
from gitsnap.store.codec import encode
from gitsnap.store.kinds import SNAPSHOT_KINDS
from gitsnap.store.names import LEAVES, session_ref
from gitsnap.store.records import Header, SnapshotPart
from gitsnap.store.retention import summarised
from gitsnap.store.shelf import HEADER_NAME
from gitsnap.store.write import ShelfEdit


def check_session(audit: Audit, survey: Survey) -> None:
    """Afterwards `survey.usable` tells whether the session, if anything is left of it, can be relied on."""
    checked = survey.checked
    subject = f"{survey.name} (private)" if checked.is_private else survey.name
    if survey.newer:
        audit.report("newer-format", subject, f"{survey.newer}; upgrade gitsnap", mendable=False)
        return
    if survey.faults and not checked.reach.users_history_is_whole:
        # Once the user has those objects back, these snapshots may be whole again.
        message = "it cannot be judged while the repository's own history is damaged; see: git fsck"
        audit.report("damaged-repository", subject, message, mendable=False)
        return
    for code, message in survey.faults:
        audit.report(code, subject, message)
    pointers = _pointers(survey)
    for leaf in () if survey.faults else ("pre", "post"):
        if pointers.get(leaf) != survey.refs.get(leaf):
            audit.report("wrong-ref", subject, f"{session_ref(survey.name, leaf)} differs from the log")
    survey.usable = audit.repair or not survey.faults
    if audit.repair and survey.faults:
        rebuild(audit, survey)
    elif audit.repair:
        _point(audit, survey, {leaf: found.shelf.commit for leaf, found in survey.shelves.items()} | pointers)


def _pointers(survey: Survey) -> dict[str, str]:
    log = survey.shelves.get("log")
    if log is None or survey.checked.is_private:
        return {}
    commits = {r.id: r.part(SnapshotPart).commit for r in log.sound if r.kind in SNAPSHOT_KINDS}
    named = {"pre": log.shelf.header.pre, "post": log.shelf.header.post}
    return {leaf: commits[record_id] for leaf, record_id in named.items() if record_id in commits}


def _point(audit: Audit, survey: Survey, tips: dict[str, str]) -> None:
    checked = survey.checked
    moves = [Move(session_ref(survey.name, leaf), survey.refs.get(leaf), tips.get(leaf)) for leaf in LEAVES]
    if any(move.old != move.new for move in moves):
        for leaf in ("pre", "post"):
            if (old := survey.refs.get(leaf)) not in (None, tips.get(leaf)):
                audit.set_aside(
                    checked.store, f"{survey.name}/{leaf}.pack", checked.reach.pack_readable(str(old))
                )
        audit.move(checked.store, moves)
        survey.refs = tips


def rebuild(audit: Audit, survey: Survey) -> None:
    store = survey.checked.store
    if survey.checked.is_private and survey.lost:  # the next compaction would prune what the shelf held
        shutil.copytree(store.objects.folder, f"{audit.aside}/private/{survey.name}/objects")
    for leaf, surveyed in survey.shelves.items():
        _set_aside(audit, survey, leaf, surveyed)
    pointers = _pointers(survey)
    tips = {leaf: _rebuilt(survey, leaf, _header(survey, pointers)) for leaf in survey.shelves}
    _point(audit, survey, tips | pointers)


def discard(audit: Audit, survey: Survey) -> None:
    """Set all of a session aside."""
    for leaf, surveyed in survey.shelves.items():
        surveyed.bad_ids.update(surveyed.shelf.ids())
        _set_aside(audit, survey, leaf, surveyed)
    _point(audit, survey, {})


def _header(survey: Survey, pointers: Collection[str]) -> Header:
    if survey.checked.is_private:
        return survey.header
    log = survey.shelves["log"].shelf.header if "log" in survey.shelves else survey.header
    return summarised(survey.header, survey.records)._replace(
        pre=log.pre if "pre" in pointers else None, post=log.post if "post" in pointers else None
    )


def _going(surveyed: SurveyedShelf) -> dict[bytes, tuple[int, bytes]]:
    return {
        name: (mode, oid)
        for name, (mode, oid) in surveyed.shelf.listing.items()
        if name.decode(errors="replace").partition(".")[0] in surveyed.bad_ids
        or oid.decode() in surveyed.bad_objects
        or name == HEADER_NAME.encode()
    }


def _set_aside(audit: Audit, survey: Survey, leaf: str, surveyed: SurveyedShelf) -> None:
    store, reach = survey.checked.store, survey.checked.reach
    folder = f"{survey.name}/{leaf}"
    for name, (mode, oid) in _going(surveyed).items():
        plain = re.fullmatch(rb"\w[\w.-]{0,100}", name)  # a fetched shelf chooses its own names
        path = f"{folder}/{(name if plain else oid).decode()}"
        if mode == TREE:
            audit.set_aside(store, f"{path}.pack", reach.pack_readable(oid.decode()))
        elif found := store.objects.find(oid.decode()):
            audit.set_aside(store, path, found.data)
    for commit in surveyed.bad_objects.intersection(surveyed.shelf.parents):
        audit.set_aside(store, f"{folder}/{commit}.pack", reach.pack_readable(commit))


def _rebuilt(survey: Survey, leaf: str, header: Header) -> str:
    surveyed = survey.shelves[leaf]
    edit = ShelfEdit(surveyed.shelf.objects, surveyed.shelf)
    for name in _going(surveyed):
        del edit.listing[name]
    edit.parents = [parent for parent in edit.parents if parent not in surveyed.bad_objects]
    if survey.own:
        return edit.build(leaf, header._replace(seq=header.seq + 1))
    # A copy that claims no writes is older than any other, so the next fetch replaces it.
    header = header._replace(seq=surveyed.shelf.header.seq, writes=0, trail=b"")
    edit.put(HEADER_NAME, encode(header, keeping=surveyed.shelf.fields))
    return edit.commit(leaf, header)
