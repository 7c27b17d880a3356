"""Pruning the store of inner repositories' content. It has no refs: the snapshots say what it must keep."""

import shutil

from gitsnap.errors import SnapError
from gitsnap.git.keeping import pack_reachable, set_apart
from gitsnap.repo import state_files
from gitsnap.repo.cache import Cache
from gitsnap.repo.cleanup import forget_inner_caches, state_folders
from gitsnap.repo.repo import Repo
from gitsnap.repo.state import StateFile
from gitsnap.store.catalog import load_readable, read_catalog, session_refs
from gitsnap.store.kinds import SNAPSHOT_KINDS
from gitsnap.store.records import Annex, SnapshotPart
from gitsnap.store.shelf import Shelf
from gitsnap.system.locks import Lock

_ATTEMPTS = 10


def prune_inner(repo: Repo) -> None:
    """Drop the inner content that no record needs. What stays is copied while others go on writing."""
    git, folder = repo.inner.git, f"{repo.inner.path}/objects"
    failure = SnapError("stale-plan", "records kept being dropped meanwhile", "the next pruning does it")
    for _ in range(_ATTEMPTS):
        with repo.lock:
            roots = _recorded_roots(repo)  # pending ones come and go, and would spoil the copy
        try:
            earlier = pack_reachable(git, folder, roots)
        except SnapError as error:  # damage, unless another pruning came between
            failure = error
            continue
        except FileNotFoundError:
            continue
        with repo.lock:
            roots = _recorded_roots(repo)
            with Lock(repo.state(state_files.INNER_LOCK).path):
                kept = pack_reachable(git, folder, roots | _pending_roots(repo), earlier)
                if kept is None:
                    continue
                forget_inner_caches(repo)
                dropped = set_apart(folder, kept.packs)
        shutil.rmtree(dropped, ignore_errors=True)  # the next pruning may take it over
        return
    raise failure


def _pending_roots(repo: Repo) -> set[str]:
    caches = (Cache(StateFile(folder, state_files.INNER_PENDING.pattern)) for folder in state_folders(repo))
    return {root for cache in caches for root in cache.old.get("roots", ())}


def _recorded_roots(repo: Repo) -> set[str]:
    roots: set[str] = set()
    with_inner = set()
    for uid, leaves in session_refs(repo.private).items() if repo.private.exists else ():
        shelf = Shelf.open(repo.private.objects, leaves["log"]) if "log" in leaves else None
        for record in shelf.read() if shelf else ():
            if inner := record.part(Annex).inner:
                roots.update(inner.roots())
                with_inner.add(uid)
    for name, header in read_catalog(repo.shared).headers.items():
        if header.uid in with_inner and (session := load_readable(repo, name)):
            snapshots = session.records("log", *SNAPSHOT_KINDS)
            as_at_pre = (record for record in snapshots if record.part(SnapshotPart).rests_on_pre)
            roots.update(part.tree for part in map(session.inner_part, as_at_pre) if part)
    return roots
