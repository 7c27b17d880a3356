"""The end of a scan: all that git and the walk over the folders have found."""

import contextlib
from typing import Any, NamedTuple

from gitsnap.capture.bounds import Bounds, git_folders
from gitsnap.capture.specials import Walk, walk_folders
from gitsnap.git.scan import Scan
from gitsnap.git.status import IndexFacts, WorkTreeStatus, finish_index_facts, finish_status
from gitsnap.repo import state_files
from gitsnap.repo.cache import Cache
from gitsnap.repo.repo import Repo
from gitsnap.store.records import Skip


class FinishedScan(NamedTuple):
    """What a scan found. The last two fill as it is used, and hold until an inner repository changes."""

    started_ns: int
    index_key: str
    locked: bool
    status: WorkTreeStatus
    facts: IndexFacts
    walk: Walk
    inner: dict[object, Any]
    submodule_skips: dict[str, Skip]


def finish_scan(repo: Repo, scan: Scan | FinishedScan) -> FinishedScan:
    """Find what the index hides from a scan, and what the folders do, while it runs; then wait for it."""
    if isinstance(scan, FinishedScan):
        return scan
    cache = Cache(repo.state(state_files.INDEX_CACHE))
    listing = None if cache.old.get("index") == scan.index_key else scan.start_listing()
    with listing or contextlib.nullcontext():
        walk = (
            Walk({})
            if repo.tracked_only
            else walk_folders(repo, Bounds(git_folders(repo)), scan.started_ns, remember=scan.locked)
        )
        facts = finish_index_facts(listing) if listing else IndexFacts(*cache.old["facts"])
    if scan.locked:
        cache.save({"index": scan.index_key, "facts": (tuple(facts.submodules), facts.hidden)})
    return FinishedScan(
        scan.started_ns, scan.index_key, scan.locked, finish_status(scan.status), facts, walk, {}, {}
    )
