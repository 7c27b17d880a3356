"""Steps that the tests of restores share."""

from gitsnap.sessions.backups import back_up
from gitsnap.store.lookup import named_session
from gitsnap.store.records import Detail, Snapshot
from gitsnap.store.workspace import Workspace, find_place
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


def opened(repo):
    return Workspace(find_place(str(repo.path)))


def hook_backup(repo, name):
    with opened(repo) as workspace:
        back_up(named_session(workspace, "S"), [name], automatic=True)


def by_tool(repo, name, content):
    hook_backup(repo, name)
    repo.write(name, content)


def record_everything(repo, **detail):
    """Make S's newest snapshot hold all that `git add -A` takes, as those of the first release do."""
    tree = repo.tree_git_would_write()
    with opened(repo) as workspace, writing(named_session(workspace, "S")) as write:
        last = write.session.snapshot(write.header.snapshot)
        snapshot = last.part(Snapshot)._replace(tree=tree, fingerprint="")
        write.add("log", last.stamp, snapshot, Detail(**detail))
