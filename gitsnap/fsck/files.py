"""Damage that shows in single files: leftovers of a crash, broken refs and corrupt objects."""

import contextlib
import glob
import os
import shutil
import time

from gitsnap.fsck.audit import Audit
from gitsnap.fsck.survey import Inventory
from gitsnap.git.integrity import (
    LooseObjects,
    Reachability,
    broken_refs,
    forget_reflog,
    opens_as,
    read_loose,
    set_up_again,
)
from gitsnap.git.refs import STALE_LOCK_SECONDS
from gitsnap.git.writer import TEMPORARY_PREFIX
from gitsnap.repo import state_files
from gitsnap.repo.cleanup import files_cleaned, forget_caches
from gitsnap.repo.repo import Repo, Store
from gitsnap.store.catalog import session_refs
from gitsnap.store.names import LEAVES, NOTES_REF, REF_PREFIX, by_session

_OUR_REFS = (*(f"{REF_PREFIX}*/{leaf}" for leaf in LEAVES), NOTES_REF)
_IN_SHARED = (*(f"{ref}.lock" for ref in _OUR_REFS), f"objects/{TEMPORARY_PREFIX}*")
_IN_PRIVATE = (*_IN_SHARED, "*.lock", "objects/*/tmp_*", "objects/pack/.tmp-*")


def _leftovers(repo: Repo) -> dict[str, float]:
    places = [
        (repo.shared.path, _IN_SHARED),
        (repo.private.path, _IN_PRIVATE),
        (repo.inner.path, _IN_PRIVATE),
    ]
    paths = [file.path for file in files_cleaned(repo, state_files.AS_A_LEFTOVER)]
    paths += [
        f"{top}/{name}" for top, patterns in places for p in patterns for name in glob.glob(p, root_dir=top)
    ]
    found = {}
    for path in paths:
        with contextlib.suppress(FileNotFoundError):
            found[path] = os.lstat(path).st_mtime
    return found


def aged_leftovers(repo: Repo) -> dict[str, float]:
    """Return our locks and temporary files with their times, once even the newest has had time to go."""
    seen = _leftovers(repo)
    # Our locks do not keep out git's own gc, nor writers of small state files. Those are done in a moment.
    if any(abs(time.time() - written) < STALE_LOCK_SECONDS for written in seen.values()):
        time.sleep(STALE_LOCK_SECONDS)
    return seen


def check_leftovers(audit: Audit, seen: dict[str, float]) -> None:
    for path, _ in sorted(seen.items() & _leftovers(audit.repo).items()):
        if path.endswith(".lock"):
            mend = audit.report("stale-lock", audit.shown(path), "a crash left this lock")
        else:
            mend = audit.report("temporary-file", audit.shown(path), "a crash left this temporary file")
        if mend:
            shutil.rmtree(path) if os.path.isdir(path) else os.unlink(path)


def check_setup(audit: Audit, store: Store) -> bool:
    """Check the setup of a store of our own, and return whether there is one that git can open."""
    object_format = audit.repo.location.object_format
    if not store.exists or opens_as(store.git, object_format):
        return store.exists
    if not audit.report(
        "damaged-store", audit.shown(store.path), f"git cannot open the {audit.label(store)} store"
    ):
        return False
    store.close()
    set_up_again(store.git, store.path, object_format)
    return True


def check_loose(audit: Audit, store: Store, earlier: LooseObjects | None) -> LooseObjects:
    loose = read_loose(store.objects, earlier)
    for oid in loose.corrupt:
        path = store.objects.writer.loose_path(oid)
        message = "the object does not match its id" if os.path.getsize(path) else "the object is empty"
        if audit.report("corrupt-object", audit.shown(path), message):
            audit.move_aside(store, path)
    if audit.repair and loose.corrupt:
        store.close()
        forget_caches(audit.repo)
        forget_reflog(store.git, NOTES_REF)
    return loose


def check_refs_and_objects(audit: Audit, store: Store, earlier: Inventory | None) -> Inventory:
    broken = broken_refs(store.git, store.path, *_OUR_REFS)
    for ref in broken:
        if audit.report("broken-ref", audit.shown(f"{store.path}/{ref}"), "the ref holds no object id"):
            audit.move_aside(store, f"{store.path}/{ref}")
    loose = check_loose(audit, store, earlier.loose if earlier else None)
    reach = Reachability(store.objects, () if audit.repair else loose.corrupt)
    if earlier:
        reach.trust(earlier.reach, loose.corrupt)
    broken_leaves = {name: set(leaves) for name, leaves in by_session(dict.fromkeys(broken, "")).items()}
    return Inventory(audit, store, reach, session_refs(store), broken_leaves, loose, earlier)
