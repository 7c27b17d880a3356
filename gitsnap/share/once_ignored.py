"""Find outgoing files that git ignored until a rule went. An agent may have overwritten `.gitignore`."""

import contextlib
from collections.abc import Collection, Iterator, Sequence

from gitsnap.capture.ignoring import outer_rules_file
from gitsnap.errors import SnapError
from gitsnap.git.rules import ignored, ignored_in_tree, rule_files
from gitsnap.git.trees import TreeView, blobs_in
from gitsnap.policy import is_safe_path
from gitsnap.repo import state_files
from gitsnap.repo.cache import Cache
from gitsnap.repo.repo import Repo
from gitsnap.sessions.moved_in import moved_in, moved_over, sessions_before
from gitsnap.sessions.states import stored_state
from gitsnap.store.catalog import load_readable, read_catalog
from gitsnap.store.kinds import SNAPSHOT_KINDS
from gitsnap.store.session import StoredSession, is_own


def once_ignored(own: Sequence[StoredSession], paths: set[str]) -> set[str]:
    """Return the paths that no rule matches now and one did, unless committed before the sessions began."""
    if not own or not paths:
        return set()
    repo, found = own[0].repo, set[str]()
    objects = repo.shared.objects
    heads = [TreeView(objects, objects.tree_of(stored_state(s, s.header.pre).head)) for s in own]
    paths = {path for path in paths if is_safe_path(path) and not all(head.file(path) for head in heads)}
    paths -= ignored(objects.git, paths, even_if_tracked=True)
    matched: dict[object, set[str]] = {}
    for view, outer in _earlier_rules(repo, own, heads) if paths else ():
        with contextlib.suppress(SnapError):
            key = (outer, *sorted(rule_files(view, paths, ".gitignore").items()))
            if key not in matched:
                matched[key] = ignored_in_tree(objects, view, paths, outer_rules_file(repo, outer))
            found.update(path for path in matched[key] - found if not view.file(path))
    if here := [session for session in own if session.here]:
        found.update(_moved_in_before(repo, max(session.header.created for session in here), paths - found))
    return found.union(*(_there_but_unseen(s, _new_to(s, paths - found)) for s in here))


def moved_over_recorded(here: Sequence[StoredSession]) -> set[str]:
    """Return the older blobs that were moved over a recorded file, unless committed before the sessions."""
    newest = max(here, key=lambda session: session.header.created)
    objects, earlier = newest.repo.shared.objects, sessions_before(newest.repo, newest.header.created)
    found = set[str]().union(*(moved_over(session, [session.header.final]) for session in earlier))
    found.update(*(moved_over(s, (record.id for record in s.records("log", *SNAPSHOT_KINDS))) for s in here))
    heads = (objects.tree_of(stored_state(session, session.header.pre).head) for session in here)
    return found and found - set.intersection(*(blobs_in(objects, tree) for tree in set(heads)))


def _moved_in_before(repo: Repo, time: int, paths: set[str]) -> Iterator[str]:
    """Yield the files that were moved in during the earlier session in which they arrived."""
    for session in sessions_before(repo, time) if paths else ():
        with contextlib.suppress(SnapError):
            end = TreeView(repo.shared.objects, stored_state(session, session.header.final).tree)
            arrived = set(filter(end.file, _new_to(session, paths)))
            yield from _there_but_unseen(session, arrived)
            if not (paths := paths - arrived):
                return


def _there_but_unseen(session: StoredSession, new: set[str]) -> set[str]:
    """Return the `new` files that are older than `pre`. No tree has a `.gitignore` that ignores itself."""
    return new and new.intersection(path for path, _ in moved_in(session, new))


def _new_to(session: StoredSession, paths: set[str]) -> set[str]:
    """Return the paths that `pre` lacks, or noted as moved in just before."""
    start = TreeView(session.repo.shared.objects, stored_state(session, session.header.pre).tree)
    moved = set(session.annex(session.header.pre or "").moved)
    return {path for path in paths if path in moved or not start.file(path)}


def _earlier_rules(
    repo: Repo, sessions: Collection[StoredSession], heads: list[TreeView]
) -> Iterator[tuple[TreeView, str | None]]:
    """Yield trees, each with the name of its outer rules. The rule may have gone in an earlier session."""
    yield from ((head, None) for head in heads)
    for session in sessions:
        for record in session.records("log", *SNAPSHOT_KINDS):
            with contextlib.suppress(SnapError):  # damage elsewhere must not stop a push
                state = stored_state(session, record.id)
                yield TreeView(repo.shared.objects, state.tree), state.detail.rules
    yield from ((TreeView(repo.shared.objects, tree), outer) for tree, outer in _beginnings(repo))


def _beginnings(repo: Repo) -> set[tuple[str, str | None]]:
    """Return the tree and outer rules of each own session's pre."""
    # Loading a session takes a millisecond, and a pre never changes.
    cache, found = Cache(repo.state(state_files.BEGINNINGS_CACHE)), {}
    for name, header in read_catalog(repo.shared).headers.items():
        if not header.pre or not is_own(repo, header):
            continue
        key = f"{header.uid} {header.pre}"
        with contextlib.suppress(SnapError):
            if key in cache.old and repo.shared.objects.find(cache.old[key][0]):
                found[key] = cache.old[key]
            elif session := load_readable(repo, name):
                state = stored_state(session, header.pre)
                found[key] = (state.tree, state.detail.rules)
    cache.save(found)
    return set(found.values())
