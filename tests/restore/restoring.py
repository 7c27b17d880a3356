"""Steps that the tests of restores share."""

import os

from gitsnap.sessions.backups import back_up
from gitsnap.store.lookup import named_session
from gitsnap.store.records import Detail, SnapshotPart
from gitsnap.store.write import writing


def rewind(repo, record="pre", **options):
    snaps = repo.snaps
    plan = snaps.session("S").plan_rewind(record, **options)
    snaps.apply(plan)
    return plan


def undo(repo, operation=None, **options):
    snaps = repo.snaps
    return snaps.apply(snaps.session().plan_undo(operation, **options))


def not_covered(plan):
    return {item.path for item in plan.not_covered}


def hook_backup(repo, name):
    with repo.opened() as opened:
        back_up(named_session(opened, "S"), [os.path.normpath(repo.path / name)], automatic=True)


def by_tool(repo, name, content):
    hook_backup(repo, name)
    repo.write(name, content)


def record_everything(repo, **detail):
    """Make S's newest snapshot hold all that `git add -A` takes, as those of the first release do."""
    tree = repo.tree_git_would_write()
    with repo.opened() as opened, writing(named_session(opened, "S")) as write:
        last = write.session.snapshot(write.header.snapshot)
        snapshot = last.part(SnapshotPart)._replace(tree=tree, fingerprint="")
        write.add("log", last.stamp, snapshot, Detail(**detail))
