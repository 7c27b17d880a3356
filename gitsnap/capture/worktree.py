"""A capture: one scan, then work in proportion to what changed."""

import os
from collections.abc import Callable

from gitsnap.capture.bounds import Bounds, git_folders
from gitsnap.capture.capture import Capture, Sighting
from gitsnap.capture.changes import NESTED, REJECTED, SUBMODULE, ChangedFiles
from gitsnap.capture.detail import describe_changes, describe_skip, withheld_warning
from gitsnap.capture.finishing import FinishedScan, finish_scan
from gitsnap.capture.former import set_apart, workspace_members
from gitsnap.capture.ignoring import (
    formerly_ignored_paths,
    keep_outer_rules,
    run_logs,
    set_formerly_ignored,
    set_run_logs,
    shareable,
)
from gitsnap.capture.key_files import read_key_files
from gitsnap.capture.sighting import sighting_of
from gitsnap.capture.staged import new_secrets, rejected_in_index, withheld_entries
from gitsnap.capture.trees import TreeBuilder
from gitsnap.capture.uncovered import inner_paths, with_digests
from gitsnap.capture.untracked import RUN_LOG, Selection, select_untracked
from gitsnap.git.folders import GitFolders
from gitsnap.git.objects import Entry, Objects
from gitsnap.git.rules import link_above
from gitsnap.git.scan import Scan
from gitsnap.git.status import WorkTreeStatus, hidden_entries
from gitsnap.git.trees import TreeView, head_view, patch_tree
from gitsnap.policy import is_secret_name
from gitsnap.repo import state_files
from gitsnap.repo.cache import Cache
from gitsnap.repo.repo import Repo
from gitsnap.system.threads import meanwhile


def capture_scanned(repo: Repo, objects: Objects, scan: Scan | FinishedScan) -> Capture:
    """Finish a running scan, and write what it found to `objects`, but for inner repositories' content."""
    outer, store = _capture_in_memory(repo, objects, scan)
    if not (paths := inner_paths(outer.detail.skipped)):
        store()
        return outer
    from gitsnap.capture.whole import with_inner, with_known_inner  # loads what only inner repositories need

    known = scan.inner if isinstance(scan, FinishedScan) else {}
    if objects is not repo.shared.objects:  # a throwaway layer takes the inner content too
        store()
        return with_inner(repo, objects, outer, _capture_one, known, locked=scan.locked)
    if whole := with_known_inner(repo, outer, paths, known):
        store()
        return whole
    with meanwhile(store):
        return with_inner(repo, objects, outer, _capture_one, known, locked=True)


def _capture_one(repo: Repo, objects: Objects, scan: Scan | FinishedScan) -> Capture:
    capture, store = _capture_in_memory(repo, objects, scan)
    store()
    return capture


def _capture_in_memory(
    repo: Repo, objects: Objects, scan: Scan | FinishedScan
) -> tuple[Capture, Callable[[], None]]:
    """Return one work tree's capture, and the function that puts its objects on disk."""
    added_before = objects.writer.bytes_added
    on_disk = git_folders(repo)
    known = Cache(repo.state(state_files.CONTEXT_CACHE))
    key_files = read_key_files(repo, Bounds(on_disk), known.old.get("hashes", {}), scan.started_ns)
    if scan.locked:
        known.save({"hashes": key_files.hashes})
    trees = TreeBuilder(repo, objects)
    scan = finish_scan(repo, scan)
    status, facts, walk = scan.status, scan.facts, scan.walk

    head = head_view(objects, status.head)
    head_tree = head.tree if status.head else objects.add_tree({})
    rejected = dict.fromkeys(rejected_in_index(objects, status), REJECTED)
    index_tree = trees.index_tree(head_tree, status, scan.index_key, set(rejected))
    index = head if index_tree == head_tree else TreeView(objects, index_tree)

    # A git folder that was staged stays one after it has gone from the disk.
    stages_a_head = any(path.endswith("/HEAD") and c.staged for path, c in status.tracked.items())
    bounds = Bounds(on_disk, *([GitFolders.in_tree(objects, index)] if stages_a_head else []))
    status, former = set_apart(repo, scan, index, remember=scan.locked)
    selection = _select(repo, status, bounds, index, remember=scan.locked)
    hidden = {p: entry for p, entry in hidden_entries(facts, repo.root).items() if not bounds.skips(p)}
    out_of_bounds = set(filter(bounds.skips, (*status.tracked, *status.conflicts)))
    out_of_bounds |= selection.logs

    files = ChangedFiles(objects, repo.settings, trees.last.get("files", {}), scan.started_ns)
    files.new_secrets = new_secrets(status, head)
    entries = _work_tree_entries(files, repo.root, status.without(out_of_bounds), hidden, selection)

    # A tracked path that is left out keeps HEAD's entry, in both trees.
    unrecorded = files.skipped | dict.fromkeys(out_of_bounds, "") | rejected
    withheld = withheld_entries(
        objects, repo.settings, status, skipped=unrecorded, secrets=files.new_secrets, captured=entries
    )
    for path in {*unrecorded, *(withheld.keys() - entries.keys())} - rejected.keys():
        if path in status.tracked or path in status.conflicts:
            entries[path] = head.file(path)
    # But not a run's log: each commit of it would make the tree another.
    entries.update(dict.fromkeys(path for path in selection.logs if index.file(path) or path in entries))
    tree = trees.work_tree(index, entries)
    put_back = withheld.keys() - status.conflicts.keys() - rejected.keys()
    staged_tree = patch_tree(objects, index_tree, {path: head.file(path) for path in put_back})

    def store() -> None:
        objects.flush()
        if scan.locked and objects is repo.shared.objects:
            # Only what is in the tree is vouched for by it.
            trees.save({p: row for p, row in files.learned.items() if p in entries or p in hidden})

    skipped = {path: reason for path, reason in walk.specials.items() if not bounds.skips(path)}
    submodules = {f"{path}/": SUBMODULE for path in facts.submodules}
    skipped |= dict.fromkeys(former.intersection(selection.taken) | workspace_members(repo), NESTED)
    skipped |= bounds.skipped | submodules | selection.skipped | files.skipped | rejected
    known_skips = scan.submodule_skips
    described = [
        describe_skip(repo.root, path, skipped[path]) for path in skipped.keys() - known_skips.keys()
    ]
    skips = tuple(sorted((*known_skips.values(), *with_digests(repo, described, status.untracked))))
    # An excluded submodule's skip has a digest of its files, so it is made afresh each time.
    is_excluded = repo.settings.excluded
    known_skips.update(
        (s.path, s) for s in described if s.reason == SUBMODULE and not is_excluded(s.path[:-1])
    )
    hide_state = key_files.loop_state is not None and not _is_shareable(repo, repo.settings.state_file or "")
    detail = describe_changes(status, files, hidden, withheld)._replace(
        untracked=tuple(selection.listed),
        skipped=skips,
        key_files=key_files.digests,
        artifacts=key_files.artifacts,
        loop_state=None if hide_state else key_files.loop_state,
        warnings=key_files.warnings + withheld_warning(withheld, unrecorded),
        rules=keep_outer_rules(repo, remember=scan.locked),
        tracked_only=repo.tracked_only,
    )
    capture = Capture(
        time=scan.started_ns // 1_000_000,
        head=status.head,
        branch=status.branch if repo.in_repository else None,
        tree=tree,
        staged_tree=staged_tree,
        detail=detail,
        filtered=files.filtered,
        private_state=key_files.loop_state if hide_state else None,
        weight=objects.writer.bytes_added - added_before,
        sighting=sighting_of(scan, status, selection, hidden, walk, bounds)._replace(stored_tree=tree),
    )
    return capture, store


def sight_scanned(repo: Repo, scan: Scan | FinishedScan) -> Sighting:
    """Finish a running scan for a look, which needs no tree."""
    bounds, objects = Bounds(git_folders(repo)), repo.shared.objects
    scan = finish_scan(repo, scan)
    status, facts, walk = scan.status, scan.facts, scan.walk
    head = head_view(objects, status.head)
    status, _ = set_apart(repo, scan, head, remember=False)
    selection = _select(repo, status, bounds, head, remember=False)
    sighting = sighting_of(scan, status, selection, hidden_entries(facts, repo.root), walk, bounds)
    inner = {
        *facts.submodules,
        *(path[:-1] for path in (*selection.taken, *workspace_members(repo)) if path.endswith("/")),
    }
    if not inner:
        return sighting
    from gitsnap.capture.whole import sight_inner  # loads what only inner repositories need

    return sight_inner(repo, sighting, sorted(inner), _capture_one, scan.inner)


def _is_shareable(repo: Repo, path: str) -> bool:
    target = repo.relative(os.path.realpath(f"{repo.root}/{path}"))
    return target is not None and shareable(repo, {path, target}) == {path, target}


def _select(
    repo: Repo, status: WorkTreeStatus, bounds: Bounds, index: TreeView, *, remember: bool
) -> Selection:
    """Return the untracked paths to take, and those to list."""
    formerly_ignored, logs = formerly_ignored_paths(repo), run_logs(repo)
    untracked = [path for path in status.untracked if not bounds.skips(path)]
    selection = select_untracked(untracked, index, repo.settings, formerly_ignored, logs)
    tracked_logs = {path: RUN_LOG for path in logs if index.file(path) or path in status.tracked}
    selection.skipped.update(tracked_logs)
    if remember and not formerly_ignored <= selection.skipped.keys():
        set_formerly_ignored(repo, formerly_ignored.intersection(selection.skipped))
    if remember and not logs <= selection.skipped.keys():
        set_run_logs(repo, logs.intersection(selection.skipped))
    return selection._replace(listed=sorted([*selection.listed, *bounds.skipped]))


def _work_tree_entries(
    files: ChangedFiles, root: str, status: WorkTreeStatus, hidden: dict[str, Entry], selection: Selection
) -> dict[str, Entry | None]:
    """Return the entries in which the work tree differs from the index. None is a deletion."""
    gone = [path for path, change in status.tracked.items() if change.deleted]
    gone += [path for path in (*hidden, *status.conflicts) if link_above(root, path)]
    candidates: dict[str, Entry | None] = {
        **{path: c.in_index for path, c in status.tracked.items() if c.in_index or c.intent_to_add},
        **{path: stages[1] for path, stages in status.conflicts.items()},
        **hidden,
    }
    for path in gone:
        candidates.pop(path, None)
    files.hidden_secrets = set(filter(is_secret_name, hidden))
    files.examine({**candidates, **dict.fromkeys(path.rstrip("/") for path in selection.taken)})
    for path, entry in hidden.items():
        if path not in status.tracked and files.entries.get(path) == entry:
            files.forget(path)
    for path, change in status.tracked.items():
        # Staged, and git says that the file agrees: so too outside a sparse checkout, where there is none.
        absent = path in files.entries and files.entries[path] is None
        if absent and change.in_index and not change.unstaged and path not in hidden:
            files.forget(path)
    return {**dict.fromkeys(gone), **files.entries}
