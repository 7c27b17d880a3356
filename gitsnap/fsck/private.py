"""The private store: its shelves, and data in it that no session accounts for."""

from gitsnap.fsck.audit import Audit
from gitsnap.fsck.salvage import check_session, discard, rebuild
from gitsnap.fsck.survey import Inventory, Survey
from gitsnap.repo import state_files
from gitsnap.store.purge import is_purged, purge_private


def check_private(audit: Audit, inventory: Inventory, sessions: list[Survey]) -> None:
    repo = audit.repo
    owners = {survey.uid: survey for survey in sessions if survey.shelves}
    all_known = all(survey.usable for survey in sessions)
    purging = bool(repo.state(state_files.PURGING).read())
    for uid in inventory.names:
        owner = owners.get(uid)
        if owner is None and (not all_known or is_purged(repo, uid)):
            purging = purging or is_purged(repo, uid)
        elif owner is None or not owner.newer:
            survey = inventory.survey(uid)
            check_session(audit, survey)
            if survey.usable and (owner is None or owner.usable):
                _check_owned(audit, survey, owner)
    if purging:
        message = "a purge stopped before it had removed the private data"
        # The data of a session that cannot be read would pass for that of a purged one.
        if audit.report("orphaned-data", audit.shown(repo.private.path), message, mendable=all_known):
            purge_private(repo)


def _check_owned(audit: Audit, survey: Survey, owner: Survey | None) -> None:
    if owner is None:
        if audit.report("orphaned-data", f"{survey.name} (private)", "its session is gone"):
            discard(audit, survey)
        return
    annexes = survey.shelves.get("log")
    known = {record.id for record in owner.records}
    orphans = [record.id for record in annexes.sound if record.id not in known] if annexes else []
    for record_id in orphans:
        audit.report("orphaned-data", owner.name, f"only the private part of record {record_id} is left")
    if annexes and orphans and audit.repair:
        annexes.bad_ids.update(orphans)
        survey.lost.clear()
        rebuild(audit, survey)
