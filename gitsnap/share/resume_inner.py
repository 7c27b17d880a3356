"""Merging a session's uncommitted work into the submodules and nested repositories here."""

import contextlib
import shlex

from gitsnap.errors import SnapError
from gitsnap.git.history import existing, is_ancestor
from gitsnap.git.nesting import inner_git, root_of
from gitsnap.git.objects import GITLINK, Entry, Objects
from gitsnap.git.trees import TreeView, patch_tree
from gitsnap.restore.contents import RestoreContext, require_safe
from gitsnap.restore.restoration import Restoration
from gitsnap.sessions.states import changed_folders, stored_state
from gitsnap.share.inner import inner_work
from gitsnap.store.inner_work import InnerBase
from gitsnap.store.records import Detail, InnerRepository
from gitsnap.store.session import StoredSession

_NOT_SENT = "it changed, and was pushed without --recurse-submodules"
_ABSENT = "no repository is checked out there; run git submodule update --init, or clone it, and resume again"


def merge_inner(restoration: Restoration, session: StoredSession) -> None:
    """Merge the inner files. They arrive unstaged, since no inner index is ever written."""
    work = inner_work(session)
    if not work.bases:
        ends = [stored_state(session, end) for end in (session.header.pre, session.header.snapshot)]
        for folder in changed_folders(*(end.detail.skipped for end in ends)):
            restoration.not_covered.setdefault(folder, _NOT_SENT)
        return
    context = restoration.context.on_scratch()
    here = {inner.path: inner for inner in context.now.inner if inner.git_dir}
    theirs: dict[str, Entry | None] = dict.fromkeys(work.deleted)
    theirs.update((file.path, Entry(file.mode, file.oid)) for file in work.written)
    require_safe([*theirs, *(base.path for base in work.bases)])
    roots, bases = {*here, *(base.path for base in work.bases)}, {}
    for base in work.bases:
        if base.path in here:
            paths = [path for path in theirs if root_of(path, roots) == base.path]
            restoration.not_covered.pop(f"{base.path}/", None)
            bases.update(_committed(context, session, here[base.path], base, paths))
        else:
            restoration.not_covered[f"{base.path}/"] = _ABSENT
    restoration.not_covered.update((skip.path, skip.reason) for skip in work.skipped)
    # The trees here stand in for the rest, and bring the attributes that apply.
    old, new = (
        context.now._replace(tree=patch_tree(context.objects, context.now.tree, files), detail=detail)
        for files, detail in ((bases, Detail()), ({p: theirs[p] for p in bases}, Detail(exact=work.exact)))
    )
    context.objects.flush()
    before, wanted = context.from_state(old, bases), context.from_state(new, bases, trusted=session.own)
    for path in bases:
        restoration.merge(path, before[path], wanted[path])


def _committed(
    context: RestoreContext, session: StoredSession, inner: InnerRepository, base: InnerBase, paths: list[str]
) -> dict[str, Entry | None]:
    """Return the paths as the commit that the work builds on has them, with their content at hand."""
    if base.head is None:
        return dict.fromkeys(paths)
    repo = context.repo
    git = inner_git(repo.git, f"{repo.root}/{inner.path}", inner.git_dir or "")
    if not (inner.head and existing(git, [base.head]) and is_ancestor(git, base.head, inner.head)):
        there = f"git -C {shlex.quote(inner.path)}"
        raise SnapError(
            "head-differs",
            f"session {session.name!r} builds on {base.head[:7]} in {inner.path}/, which HEAD there lacks",
            f"once that commit is pushed, run: {there} fetch && {there} switch --detach {base.head[:12]}",
        )
    with contextlib.closing(Objects(git, context.objects.folder, repo.location.object_format)) as objects:
        view = TreeView(objects, objects.tree_of(base.head))
        entries = {path: view.file(path.removeprefix(f"{inner.path}/")) for path in paths}
        for entry in entries.values():
            if entry and entry.mode != GITLINK:
                context.objects.add_blob(objects.blob(entry.oid))
    return entries
