"""Rebuilding a damaged session from its sound records, after setting the rest aside."""

import re
import shutil
from collections.abc import Collection

from gitsnap.fsck.audit import Audit
from gitsnap.fsck.survey import ShelfFindings, Survey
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
    """Report and mend a session's faults, and set `survey.usable` if what is left can be relied on."""
    inventory = survey.inventory
    subject = f"{survey.name} (private)" if inventory.is_private else survey.name
    if survey.newer:
        audit.report("newer-format", subject, f"{survey.newer}; upgrade gitsnap", mendable=False)
        return
    if survey.faults and not inventory.reach.users_history_is_whole:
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
        _move_refs_to(
            audit, survey, {leaf: found.shelf.commit for leaf, found in survey.shelves.items()} | pointers
        )


def _pointers(survey: Survey) -> dict[str, str]:
    log = survey.shelves.get("log")
    if log is None or survey.inventory.is_private:
        return {}
    named = {"pre": log.shelf.header.pre, "post": log.shelf.header.post}
    snapshots = (r for r in log.sound if r.kind in SNAPSHOT_KINDS and r.id in named.values())
    commits = {record.id: record.part(SnapshotPart).commit for record in snapshots}
    return {leaf: commits[record_id] for leaf, record_id in named.items() if record_id in commits}


def _move_refs_to(audit: Audit, survey: Survey, tips: dict[str, str]) -> None:
    store, reach = survey.inventory.store, survey.inventory.reach
    moves = [Move(session_ref(survey.name, leaf), survey.refs.get(leaf), tips.get(leaf)) for leaf in LEAVES]
    if any(move.old != move.new for move in moves):
        for leaf in ("pre", "post"):
            if (old := survey.refs.get(leaf)) not in (None, tips.get(leaf)):
                audit.set_aside(store, f"{survey.name}/{leaf}.pack", reach.pack_readable(str(old)))
        audit.move(store, moves)
        survey.refs = tips


def rebuild(audit: Audit, survey: Survey) -> None:
    store = survey.inventory.store
    if survey.inventory.is_private and survey.lost:  # the next compaction would prune what the shelf held
        shutil.copytree(store.objects.folder, f"{audit.aside}/private/{survey.name}/objects")
    for leaf, findings in survey.shelves.items():
        _set_aside(audit, survey, leaf, findings)
    pointers = _pointers(survey)
    tips = {leaf: _rebuilt(survey, leaf, _header(survey, pointers)) for leaf in survey.shelves}
    _move_refs_to(audit, survey, tips | pointers)


def discard(audit: Audit, survey: Survey) -> None:
    """Set all of a session aside."""
    for leaf, findings in survey.shelves.items():
        findings.bad_ids.update(findings.shelf.ids())
        _set_aside(audit, survey, leaf, findings)
    _move_refs_to(audit, survey, {})


def _header(survey: Survey, pointers: Collection[str]) -> Header:
    if survey.inventory.is_private:
        return survey.header
    log = survey.shelves["log"].shelf.header if "log" in survey.shelves else survey.header
    return summarised(survey.header, survey.records)._replace(
        pre=log.pre if "pre" in pointers else None, post=log.post if "post" in pointers else None
    )


def _entries_to_remove(findings: ShelfFindings) -> dict[bytes, tuple[int, bytes]]:
    return {
        name: (mode, oid)
        for name, (mode, oid) in findings.shelf.listing.items()
        if name.decode(errors="replace").partition(".")[0] in findings.bad_ids
        or oid.decode() in findings.bad_objects
        or name == HEADER_NAME.encode()
    }


def _set_aside(audit: Audit, survey: Survey, leaf: str, findings: ShelfFindings) -> None:
    store, reach = survey.inventory.store, survey.inventory.reach
    folder = f"{survey.name}/{leaf}"
    for name, (mode, oid) in _entries_to_remove(findings).items():
        plain = re.fullmatch(rb"\w[\w.-]{0,100}", name)  # a fetched shelf chooses its own names
        path = f"{folder}/{(name if plain else oid).decode()}"
        if mode == TREE:
            audit.set_aside(store, f"{path}.pack", reach.pack_readable(oid.decode()))
        elif found := store.objects.find(oid.decode()):
            audit.set_aside(store, path, found.data)
    for commit in findings.bad_objects.intersection(findings.shelf.parents):
        audit.set_aside(store, f"{folder}/{commit}.pack", reach.pack_readable(commit))


def _rebuilt(survey: Survey, leaf: str, header: Header) -> str:
    findings = survey.shelves[leaf]
    edit = ShelfEdit(findings.shelf.objects, findings.shelf)
    for name in _entries_to_remove(findings):
        del edit.listing[name]
    edit.parents = [parent for parent in edit.parents if parent not in findings.bad_objects]
    if survey.own:
        return edit.build(leaf, header._replace(seq=header.seq + 1))
    # A copy that claims no writes is older than any other, so the next fetch replaces it.
    header = header._replace(seq=findings.shelf.header.seq, writes=0, trail=b"")
    edit.put(HEADER_NAME, encode(header, keeping=findings.shelf.fields))
    return edit.commit(leaf, header)
