"""A capture: one scan, then work in proportion to what changed."""

import contextlib
import os
from typing import Any

from gitsnap.capture.bounds import Bounds, git_folders
from gitsnap.capture.cache import Cache
from gitsnap.capture.capture import Capture
from gitsnap.capture.changes import REJECTED, SUBMODULE, ChangedFiles
from gitsnap.capture.ignoring import formerly_ignored_paths, keep_outer_rules, set_formerly_ignored, shareable
from gitsnap.capture.key_files import KeyFiles, read_key_files
from gitsnap.capture.specials import find_specials
from gitsnap.capture.staged import new_secrets, rejected_in_index, staged_changes, withheld_entries
from gitsnap.capture.stored import StoredObjects
from gitsnap.capture.untracked import Selection, select_untracked
from gitsnap.git.folders import GitFolders
from gitsnap.git.objects import Entry, Objects
from gitsnap.git.reader import damaged
from gitsnap.git.rules import link_above
from gitsnap.git.scan import Scan
from gitsnap.git.status import IndexFacts, WorkTreeStatus, finish_index_facts, finish_status, hidden_entries
from gitsnap.git.trees import TreeView, patch_tree
from gitsnap.policy import is_secret_name
from gitsnap.repo import state_files
from gitsnap.repo.repo import Repo
from gitsnap.store.codec import storable_time
from gitsnap.store.records import Detail, IndexEntry, Skip


def capture_scanned(repo: Repo, objects: Objects, scan: Scan) -> Capture:
    """Finish a running scan, and write what it found to `objects`."""
    remember = scan.locked
    settings = repo.settings
    added_before = objects.writer.bytes_added
    on_disk = git_folders(repo)
    key_files_read, facts, specials = _beside_the_scan(repo, scan, Bounds(on_disk), remember=remember)
    cache = Cache(repo.state(state_files.FILES_CACHE))
    stored = StoredObjects(repo.shared.objects, cache.old)
    # gc may have taken a tree that nothing refers to, and a crash may have torn any object.
    usable = cache.old and all(_keep(objects, cache.old[key]) for key in ("tree", "staged"))
    old = cache.old if usable and stored.are_whole() else {}
    status = finish_status(scan.status)

    head_tree = _head_tree(objects, status.head)
    head = TreeView(objects, head_tree)
    rejected = rejected_in_index(objects, status)
    index_state = (status.head, scan.index_key)
    # The whole index, so that it can be cached whatever the settings say. `staged_tree` is what is recorded.
    if old.get("index") == index_state:
        index_tree, index_folders = old["staged"], old["staged folders"]
    else:
        index_folders = {}
        index_tree = patch_tree(objects, head_tree, staged_changes(status, rejected), index_folders)
    index = TreeView(objects, index_tree)

    # A git folder that was staged stays one after it has gone from the disk.
    stages_a_head = any(path.endswith("/HEAD") and c.staged for path, c in status.tracked.items())
    bounds = Bounds(on_disk, *([GitFolders.in_tree(objects, index)] if stages_a_head else []))
    selection = _select(repo, status, bounds, index, remember=remember)
    hidden = {p: entry for p, entry in hidden_entries(facts, repo.root).items() if not bounds.skips(p)}
    out_of_bounds = set(filter(bounds.skips, (*status.tracked, *status.conflicts)))
    files = ChangedFiles(objects, settings, old.get("files", {}), scan.started_ns)
    files.secrets = new_secrets(status, head)
    entries = _work_tree_entries(files, repo.root, _without(status, out_of_bounds), hidden, selection)
    unrecorded = files.skipped | dict.fromkeys(out_of_bounds, "") | dict.fromkeys(rejected, REJECTED)
    withheld = withheld_entries(
        objects, settings, status, skipped=unrecorded, secrets=files.secrets, captured=entries
    )
    for path in {*files.skipped, *out_of_bounds, *(withheld.keys() - entries.keys())} - rejected:
        if path in status.tracked or path in status.conflicts:
            entries[path] = head.file(path)
    tree, folders = _work_tree(objects, index, index_tree, entries, old)
    put_back = withheld.keys() - status.conflicts.keys() - rejected
    staged_tree = patch_tree(objects, index_tree, {path: head.file(path) for path in put_back})
    objects.flush()
    if remember and objects is repo.shared.objects:
        rows = {path: entry and tuple(entry) for path, entry in entries.items()}
        # Only what is in the tree is vouched for by it.
        learned = {path: row for path, row in files.learned.items() if path in entries or path in hidden}
        trees = filter(None, (*index_folders.values(), *folders.values()))
        cache.save(
            {
                "index": index_state,
                "staged": index_tree,
                "staged folders": index_folders,
                "tree": tree,
                "folders": folders,
                "rows": rows,
                "files": learned,
                **stored.remember((*trees, *(oid for _, oid, _ in learned.values()))),
            }
        )

    submodules = {f"{path}/": SUBMODULE for path in facts.submodules}
    skipped = {
        **{path: reason for path, reason in specials.items() if not bounds.skips(path)},
        **bounds.skipped,
        **submodules,
        **selection.skipped,
        **files.skipped,
        **dict.fromkeys(rejected, REJECTED),
    }
    detail = _detail(repo, status, files, hidden, selection, key_files_read, skipped)
    detail = detail._replace(
        rules=keep_outer_rules(repo, remember=remember),
        tracked_only=repo.tracked_only,
        withheld=tuple(sorted(withheld)),
        conflicts=tuple(stage for stage in detail.conflicts if stage.path not in withheld),
        warnings=detail.warnings + _unlisted_warning(withheld, unrecorded),
    )
    hide_state = detail.loop_state is not None and not _is_shareable(repo, settings.state_file or "")
    return Capture(
        time=scan.started_ns // 1_000_000,
        head=status.head,
        branch=status.branch if repo.in_repository else None,
        tree=tree,
        staged_tree=staged_tree,
        detail=detail._replace(loop_state=None) if hide_state else detail,
        filtered=files.filtered,
        private_state=detail.loop_state if hide_state else None,
        weight=objects.writer.bytes_added - added_before,
    )


def _beside_the_scan(
    repo: Repo, scan: Scan, bounds: Bounds, *, remember: bool
) -> tuple[KeyFiles, IndexFacts, dict[str, str]]:
    """All that does not need the scan's answer, done while it runs."""
    cache = Cache(repo.state(state_files.CONTEXT_CACHE))
    folder_cache = Cache(repo.state(state_files.FOLDERS_CACHE))
    listing = None if cache.old.get("index") == scan.index_key else scan.start_listing()
    with listing or contextlib.nullcontext():
        specials, folders = (
            ({}, {})
            if repo.tracked_only
            else find_specials(repo.git, bounds, folder_cache.old, scan.started_ns)
        )
        key_files_read = read_key_files(repo, bounds, cache.old.get("hashes", {}), scan.started_ns)
        facts = finish_index_facts(listing) if listing else IndexFacts(*cache.old["facts"])
    if remember:
        folder_cache.save(folders)
        kept = (tuple(facts.submodules), facts.hidden)
        cache.save({"index": scan.index_key, "facts": kept, "hashes": key_files_read.hashes})
    return key_files_read, facts, specials


def _is_shareable(repo: Repo, path: str) -> bool:
    target = repo.relative(os.path.realpath(f"{repo.root}/{path}"))
    return target is not None and shareable(repo, {path, target}) == {path, target}


def _keep(objects: Objects, oid: str) -> bool:
    return objects.writer.freshen(oid) or objects.find(oid) is not None


def _head_tree(objects: Objects, head: str | None) -> str:
    if head is None:
        return objects.add_tree({})
    links = objects.commit(head)
    if links is None:
        raise damaged(f"HEAD's commit {head} is missing")
    return links.tree


def _select(
    repo: Repo, status: WorkTreeStatus, bounds: Bounds, index: TreeView, *, remember: bool
) -> Selection:
    """Return the untracked paths to take, and those to list."""
    formerly_ignored = formerly_ignored_paths(repo)
    untracked = [path for path in status.untracked if not bounds.skips(path)]
    selection = select_untracked(untracked, index, repo.settings, formerly_ignored)
    if remember and not formerly_ignored <= selection.skipped.keys():
        set_formerly_ignored(repo, formerly_ignored.intersection(selection.skipped))
    return selection._replace(listed=sorted([*selection.listed, *bounds.skipped]))


def _without(status: WorkTreeStatus, paths: set[str]) -> WorkTreeStatus:
    return status._replace(
        tracked={path: change for path, change in status.tracked.items() if path not in paths},
        conflicts={path: stages for path, stages in status.conflicts.items() if path not in paths},
    )


def _unlisted_warning(withheld: dict[str, str], skipped: dict[str, str]) -> tuple[str, ...]:
    """Return a warning of the index entries that were left out although their files are not skipped."""
    paths = sorted(withheld.keys() - skipped.keys())
    if not paths:
        return ()
    more = f", nor are those of {len(paths) - 1} more" if paths[1:] else ""
    return (f"the staged version of {paths[0]} is not recorded ({withheld[paths[0]]}){more}",)


def _work_tree_entries(
    files: ChangedFiles, root: str, status: WorkTreeStatus, hidden: dict[str, Entry], selection: Selection
) -> dict[str, Entry | None]:
    """Where the work tree differs from the staged tree."""
    gone = [path for path, change in status.tracked.items() if change.deleted]
    gone += [path for path in (*hidden, *status.conflicts) if link_above(root, path)]
    candidates: dict[str, Entry | None] = {
        **{path: c.in_index for path, c in status.tracked.items() if c.in_index or c.intent_to_add},
        **{path: stages[1] for path, stages in status.conflicts.items()},
        **hidden,
    }
    for path in gone:
        candidates.pop(path, None)
    files.guarded = set(filter(is_secret_name, hidden))
    files.examine({**candidates, **dict.fromkeys(path.rstrip("/") for path in selection.taken)})
    for path, entry in hidden.items():
        if path not in status.tracked and files.entries.get(path) == entry:
            files.forget(path)
    for path, change in status.tracked.items():
        # Staged, and git says that the file agrees: so too outside a sparse checkout, where there is none.
        if (
            change.in_index
            and not change.unstaged
            and path not in hidden
            and files.entries.get(path, 0) is None
        ):
            files.forget(path)
    return {**dict.fromkeys(gone), **files.entries}


def _work_tree(
    objects: Objects,
    staged: TreeView,
    staged_tree: str,
    entries: dict[str, Entry | None],
    old: dict[str, Any],
) -> tuple[str, dict[str, str | None]]:
    """Return the work tree's tree, and the id of each folder that was written for it."""
    folders: dict[str, str | None] = {}
    if old.get("staged") != staged_tree:
        return patch_tree(objects, staged_tree, entries, folders), folders
    # Patching the last capture's tree makes long-dirty files cost nothing.
    folders.update(old["folders"])
    delta = {path: entry for path, entry in entries.items() if old["rows"].get(path, 0) != entry}
    delta.update((path, staged.file(path)) for path in old["rows"] if path not in entries)
    return patch_tree(objects, old["tree"], delta, folders), folders


def _detail(
    repo: Repo,
    status: WorkTreeStatus,
    files: ChangedFiles,
    hidden: dict[str, Entry],
    selection: Selection,
    key_files_read: KeyFiles,
    skipped: dict[str, str],
) -> Detail:
    tracked = status.tracked.items()
    hidden_edits = sorted(path for path, entry in hidden.items() if files.entries.get(path, entry) != entry)
    unstaged = {*(path for path, change in tracked if change.unstaged), *status.conflicts, *hidden_edits}
    return Detail(
        staged=tuple(path for path, change in tracked if change.staged),
        unstaged=tuple(sorted(unstaged)),
        untracked=tuple(selection.listed),
        skipped=tuple(_skip(repo.root, path, skipped[path]) for path in sorted(skipped)),
        exact=tuple(sorted(files.exact.values())),
        conflicts=tuple(
            IndexEntry(path, entry.mode, entry.oid, stage)
            for path, stages in status.conflicts.items()
            for stage, entry in enumerate(stages, 1)
            if entry
        ),
        intent_to_add=tuple(path for path, change in tracked if change.intent_to_add),
        key_files=key_files_read.key_files,
        artifacts=key_files_read.artifacts,
        loop_state=key_files_read.loop_state,
        warnings=key_files_read.warnings,
        hidden_edits=tuple(hidden_edits),
    )


def _skip(root: str, path: str, reason: str) -> Skip:
    try:
        info = os.lstat(f"{root}/{path}")
    except OSError:
        return Skip(path, reason)
    return Skip(path, reason, 0 if path.endswith("/") else info.st_size, storable_time(info.st_mtime))
