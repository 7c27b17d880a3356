"""Merge a session's uncommitted work into this work tree, and continue it in a new session."""

import shlex
from collections.abc import Collection
from dataclasses import replace
from itertools import chain, count

from gitsnap.briefs.carrying import carry_brief
from gitsnap.capture.changes import NESTED, SUBMODULE
from gitsnap.capture.scanner import Scanner
from gitsnap.errors import SnapError
from gitsnap.git.history import is_ancestor
from gitsnap.git.refs import list_refs
from gitsnap.git.rules import ignored
from gitsnap.git.trees import TreeView, differences
from gitsnap.model.plans import Restored, RestorePlan
from gitsnap.repo.caller import Caller
from gitsnap.repo.repo import Repo
from gitsnap.restore.apply import Restore, plan_restore
from gitsnap.restore.contents import RestoreContext, require_safe
from gitsnap.restore.restoration import Restoration, first_and_count, index_entries
from gitsnap.sessions.opening import require_free_name, unwritten_session
from gitsnap.sessions.states import SkippedPaths, State, stored_state
from gitsnap.share.resume_inner import merge_inner
from gitsnap.store.kinds import SNAPSHOT_KINDS
from gitsnap.store.lookup import current_session, named_session
from gitsnap.store.names import name_fault
from gitsnap.store.records import Detail, SnapshotPart
from gitsnap.store.session import StoredSession

_INNER_HEAD = "a repository of its own, whose HEAD is left alone"


def plan_resume(scanner: Scanner, caller: Caller, new_name: str | None) -> RestorePlan:
    """Plan to continue the caller's session here, in a new one."""
    repo = scanner.repo
    source = current_session(repo, caller)
    source_name, header = source.name, source.header
    commits = [shelf.commit for shelf in source.shelves.values()]
    if new_name is not None:
        require_free_name(repo, new_name)

    def planner(context: RestoreContext) -> Restoration:
        session = named_session(context.repo, source_name)
        if [shelf.commit for shelf in session.shelves.values()] != commits:
            raise SnapError("stale-plan", "the session changed after the plan was made", "plan again")
        restoration = Restoration(context, "resume", source_name, header.message)
        if log := session.shelves.get("log"):  # a session shared with --briefs-only has none
            _merge_uncommitted(
                restoration, session, stored_state(session, log.header.snapshot).without_inner()
            )
        return restoration

    def new_session(fresh: Scanner) -> StoredSession:
        with fresh.repo.lock:
            return unwritten_session(fresh.repo, caller, new_name, message=header.message, resumed=header.uid)

    plan = plan_restore(scanner, Restore(caller, planner, new_session))

    def apply(fresh: Repo) -> Restored:
        restored = plan._apply(fresh)
        carry_brief(named_session(fresh, source_name), named_session(fresh, restored.session or ""))
        return restored

    return replace(plan, _apply=apply)


def _is_free(name: str, branches: Collection[str]) -> bool:
    """Return whether git would create this branch. The name is outside input."""
    valid = name != "HEAD" and not any(map(name_fault, name.split("/")))
    return valid and not any(
        f"{name}/".startswith(f"{other}/") or other.startswith(f"{name}/") for other in branches
    )


def _switch_command(restoration: Restoration, theirs: State, session_name: str) -> str:
    refs = list_refs(restoration.context.objects.git, "refs/heads")
    branches = {ref.removeprefix("refs/heads/"): tip for ref, tip in refs.items()}
    branch, stem = theirs.branch or "", f"resume-{session_name[:50]}"
    if theirs.head and branches.get(branch) == theirs.head and not branch.startswith("-"):
        return f"git switch {shlex.quote(branch)}"
    names = chain((branch, stem), (f"{stem}-{number}" for number in count(2)))
    new = shlex.quote(next(name for name in names if _is_free(name, branches)))
    return f"git switch -c {new} {theirs.head[:12]}" if theirs.head else f"git switch --orphan {new}"


def _handed_over(context: RestoreContext, session: StoredSession) -> list[tuple[State, set[str]]]:
    """Return the uncommitted files that are as the session once had them, so its last version is newer.

    That is so when work comes back to where it started, and when a session is resumed again.
    """
    left, found = context.now.detail.uncommitted, []
    for record in reversed(session.records("log", *SNAPSHOT_KINDS)) if left else ():
        view = TreeView(context.objects, record.part(SnapshotPart).tree)
        if same := {path for path in left if view.file(path) == context.view.file(path)}:
            then = stored_state(session, record.id).without_inner()
            if same := same & then.detail.uncommitted:
                found.append((then, same))
                left -= same
    return found


def _way_past_refusals(restoration: Restoration, switch: str) -> str:
    """Return what clears the way. Neither a commit nor a stash takes an ignored file out of it."""
    hidden = ignored(restoration.context.objects.git, restoration.refusals)
    steps = [f"move aside what git ignores here: {first_and_count(sorted(hidden))}"] if hidden else []
    if restoration.refusals.keys() - hidden:
        then = f", then run: {switch}" if restoration.head_moved else ""
        steps.append(f"commit or stash your own changes{then}")
    return "\n".join(steps)


def _merge_uncommitted(restoration: Restoration, session: StoredSession, theirs: State) -> None:
    context = restoration.context
    git, head = context.objects.git, context.now.head
    restoration.head_moved = theirs.head != head
    switch = _switch_command(restoration, theirs, session.name)
    if theirs.head and restoration.head_moved and not (head and is_ancestor(git, theirs.head, head)):
        hint = f"first run: {switch}"
        if context.now.detail.uncommitted:
            hint += "\nif your uncommitted changes are in its way, set them aside with: git stash -u"
        raise SnapError(
            "head-differs",
            f"session {session.name!r} builds on commit {theirs.head[:7]}, which HEAD does not contain",
            hint,
        )
    base_tree = context.objects.tree_of(theirs.head)
    base = theirs._replace(tree=base_tree, staged_tree=base_tree, detail=Detail(), filtered={})
    restoration.draw_on(base, theirs)
    handed_over = _handed_over(context, session)
    # The session may have deleted or reverted these.
    known = {path for _, same in handed_over for path in same}
    changed = sorted(known.union(change.path for change in differences(git, base_tree, theirs.tree)))
    staged = {change.path for change in differences(git, base_tree, theirs.staged_tree)}
    staged.update(known.intersection(context.now.detail.staged))
    staged.update(theirs.detail.intent_to_add)
    require_safe([*changed, *staged])
    restoration.not_covered.update(
        (skip.path, skip.reason) for skip in theirs.detail.skipped if skip.reason not in (SUBMODULE, NESTED)
    )
    if theirs.detail.tracked_only:  # their names are private too
        restoration.not_covered["./"] = "untracked files: the session has only tracked ones"
    staged = set(filter(restoration.may_stage, staged.union(theirs.detail.withheld)))
    skips, paths = SkippedPaths(theirs.detail.skipped), []
    for path in changed:
        if restoration.in_git_folder(path):
            continue
        if context.is_submodule(path, base, theirs):
            restoration.not_covered.setdefault(f"{path}/", _INNER_HEAD)
        elif (skip := context.skips.covering(path)) and skip.path != path:
            restoration.refusals[path] = f"inside a {skip.reason}"
        elif not skips.covering(path):
            paths.append(path)
    bases, wanted = context.from_state(base, paths), context.from_state(theirs, paths, trusted=session.own)
    began = {}
    for then, same in handed_over:
        bases.update(context.from_state(then, same.intersection(paths), trusted=session.own))
        began.update(index_entries(context, then, same))
    restoration.spare_untracked(theirs, wanted)
    for path, file in wanted.items():
        restoration.merge(path, bases[path], file)
    merge_inner(restoration, session)
    restoration.clear_the_way(restoration.refusals)
    if restoration.refusals:
        restoration.raise_refusals(f"resume {session.name!r}", _way_past_refusals(restoration, switch))

    # A merge that was under way there is not under way here, so its conflicts arrive as plain edits.
    unmerged = theirs._replace(detail=theirs.detail._replace(conflicts=()))
    was, wants, has = (index_entries(context, state, staged) for state in (base, unmerged, context.now))
    for path in staged:
        if has[path] not in (was[path], wants[path], began.get(path)):
            restoration.not_covered.setdefault(
                path, "left unstaged: other content is committed or staged here"
            )
        elif has[path] != wants[path]:
            restoration.index[path] = wants[path]
