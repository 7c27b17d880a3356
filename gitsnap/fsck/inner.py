"""The content of submodules and nested repositories that the snapshots name."""

import contextlib
import os
from collections.abc import Collection

from gitsnap.errors import SnapError
from gitsnap.fsck.audit import Audit
from gitsnap.fsck.files import check_loose, check_setup
from gitsnap.fsck.survey import Survey
from gitsnap.git.integrity import LooseObjects, Reachability
from gitsnap.git.keeping import take_objects
from gitsnap.git.nesting import inner_git
from gitsnap.git.objects import TREE
from gitsnap.git.trees import TreeView
from gitsnap.repo.cleanup import forget_caches
from gitsnap.repo.repo import Repo
from gitsnap.store.catalog import load_readable, session_refs
from gitsnap.store.kinds import SNAPSHOT_KINDS
from gitsnap.store.records import InnerPart, SnapshotPart
from gitsnap.store.shelf import StoredRecord
from gitsnap.store.write import writing


class InnerCheck:
    """One look at the inner store. What it has found whole, it does not read again."""

    def __init__(self, audit: Audit, corrupt: Collection[str], earlier: "InnerCheck | None") -> None:
        self._audit, self._repo = audit, audit.repo
        self._earlier: Reachability | None = earlier._reach if earlier else None
        self._reach: Reachability | None = self._fresh_reach(corrupt) if self._repo.inner.exists else None
        self._private = session_refs(self._repo.private)

    def _fresh_reach(self, corrupt: Collection[str]) -> Reachability:
        reach = Reachability(self._repo.inner.objects, corrupt)
        if self._earlier:
            reach.trust(self._earlier, corrupt)
        return reach

    def check_session(self, survey: Survey) -> None:
        name, annexes = survey.name, self._private.get(survey.uid or "", {})
        version = survey.refs.get("log"), annexes.get("log")
        if version in self._audit.sound:
            return
        session = load_readable(self._repo, name)
        records = session.records("log", *SNAPSHOT_KINDS) if session and session.private_shelves else ()
        parts = [(record, part) for record in records if session and (part := session.inner_part(record))]
        if session is None or self._are_whole(*(part for _, part in parts)):
            self._audit.sound.add(version)
            return
        lost: list[StoredRecord] = []
        for record, part in [(record, part) for record, part in parts if not self._are_whole(part)]:
            message = f"snapshot {record.id} lacks content of its submodules or nested repositories"
            if self._audit.report("missing-object", name, message) and not self._refill(part):
                self._set_aside(f"{name}/{record.id}", part)
                lost.append(record)
        if lost:
            with writing(session) as write:
                for record, part in parts:  # all of them, since some may rest on that of `pre`
                    annex = session.annex(record.id)._replace(inner=None if record in lost else part)
                    write.add("log", record.stamp._replace(kind="annex"), annex)
                    alone = record.part(SnapshotPart)._replace(whole_tree=None, inner_as_at_pre=False)
                    write.add("log", record.stamp, alone)
            forget_caches(self._repo)

    def _are_whole(self, *parts: InnerPart) -> bool:
        try:
            roots = {root for part in parts for root in _own_roots(self._repo, part)} - self._audit.sound
        except SnapError:
            return False
        if roots and not (self._reach and self._reach.is_whole(*roots)):
            return False
        self._audit.sound |= roots
        return True

    def _refill(self, part: InnerPart) -> bool:
        """Take what the inner git folders still have. Return whether the snapshot is whole now."""
        repo = self._repo
        repo.inner.create()
        for inner in part.repositories:
            if inner.git_dir and os.path.isdir(inner.git_dir):
                with contextlib.suppress(SnapError):
                    git = inner_git(repo.git, repo.root, inner.git_dir)
                    take_objects(git, repo.inner.objects.folder, part.roots())
        for store in (repo.shared, repo.inner):
            store.close()
        self._reach = self._fresh_reach(())
        return self._are_whole(part)

    def _set_aside(self, name: str, part: InnerPart) -> None:
        reach = Reachability(self._repo.inner.objects, ())
        self._audit.set_aside(self._repo.inner, f"{name}.pack", reach.pack_readable(part.tree))


def _own_roots(repo: Repo, part: InnerPart) -> set[str]:
    """Return the objects beneath which all must be in the inner store. The rest is the outer snapshot's."""
    objects = repo.shared.objects
    # A partial clone may never have had all the files of its HEAD.
    for tree in {part.tree, *(inner.head_tree for inner in part.repositories)} - {objects.empty_tree}:
        objects.listing(tree)
    entries = (TreeView(objects, part.tree).entry(inner.path) for inner in part.repositories)
    trees = {entry.oid for entry in entries if entry and entry.mode == TREE}
    return trees.union(row.raw for row in part.detail.exact if row.raw)


class InnerLook:
    """The check of the inner store, which a second look repeats only for what has changed."""

    def __init__(self) -> None:
        self._loose: LooseObjects | None = None
        self._check: InnerCheck | None = None

    def check(self, audit: Audit, sessions: list[Survey], *, has_annexes: bool) -> None:
        store, corrupt, is_first = audit.repo.inner, [], self._check is None
        if store.exists:
            if not check_setup(audit, store):
                return
            self._loose = check_loose(audit, store, self._loose)
            corrupt = self._loose.corrupt
            audit.repo.shared.close()  # its reader sees this store too
        # Damage to the annexes or the outer content would pass for damage here.
        can_judge = all(problem.repaired or problem.code == "corrupt-object" for problem in audit.problems)
        if not has_annexes or not (can_judge or is_first):
            return
        # Where it cannot judge, the first look still reads, so that the second need not.
        judge = audit if can_judge else Audit(audit.repo, audit.sound, repair=False)
        self._check = InnerCheck(judge, () if judge.repair else corrupt, self._check)
        for survey in sessions:
            if survey.own and (survey.usable or not can_judge):
                with contextlib.suppress(*(() if can_judge else (SnapError,))):
                    self._check.check_session(survey)
