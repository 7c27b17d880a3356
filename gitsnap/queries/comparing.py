"""The two states that `report A B` and `diff A B` mean, and the patch between them."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence

from gitsnap.errors import SnapError
from gitsnap.git.patch import patch_bytes, show_patch
from gitsnap.git.process import Git
from gitsnap.git.trees import differences, patch_tree
from gitsnap.sessions.report import Span, now_ignored, record_span, session_span
from gitsnap.sessions.states import Gaps, snapshot_id_of
from gitsnap.store.lookup import current_session, find_record, no_such_session
from gitsnap.store.names import name_fault
from gitsnap.store.session import StoredSession
from gitsnap.store.workspace import Workspace


def _as_session(workspace: Workspace, spec: str) -> StoredSession | None:
    return None if spec in ("pre", "post") or name_fault(spec) else StoredSession.load(workspace, spec)


def _snapshot(workspace: Workspace, name: str | None, spec: str, *, start: bool) -> tuple[StoredSession, str]:
    """A session's name stands for its pre at the start, and for its end at the end."""
    if session := _as_session(workspace, spec):
        header = session.header
        return session, session.snapshot(header.pre if start else header.final).id
    if "/" not in spec and spec not in ("pre", "post") and spec[-4:].strip("0123456789abcdef"):
        raise no_such_session(spec)
    session, record = find_record(workspace, name, spec)
    if record.kind == "backup":
        raise SnapError(
            "not-a-snapshot", f"{spec} is a backup of one file", f"try: git snap show {spec} --raw"
        )
    return session, snapshot_id_of(record)


def span_of(
    workspace: Workspace, name: str | None, start: str | None, end: str | None
) -> contextlib.AbstractContextManager[Span]:
    """With neither, or a session alone, that session. With a snapshot alone, from there to now."""
    if start is None and end is None:
        return session_span(current_session(workspace, name))
    if end is None and start and (session := _as_session(workspace, start)):
        return session_span(session)
    first = _snapshot(workspace, name, start or "pre", start=True)
    return record_span(first, None if end is None else _snapshot(workspace, name, end, start=False))


@contextlib.contextmanager
def _captured_change(span: Span) -> Iterator[tuple[Git, str]]:
    """Git, and the later tree. What it merely lacks is put back, so as not to read as deleted or reverted."""
    folder, old, new = span.session.workspace.place.folder, span.old, span.new
    before = {change.path: change.old for change in differences(span.objects.git, old.tree, new.tree)}
    gaps = Gaps(new.detail.skipped)
    hidden = now_ignored(span, before)
    lacking = {path: entry for path, entry in before.items() if path in hidden or gaps.covering(path)}
    if not lacking:
        yield span.objects.git.within(folder), new.tree
        return
    with span.objects.scratch() as layer:
        tree = patch_tree(layer, new.tree, lacking)
        layer.flush()
        yield layer.git.within(folder), tree


def patch(span: Span, options: Sequence[str], paths: Sequence[str]) -> bytes:
    with _captured_change(span) as (git, new):
        return patch_bytes(git, span.old.tree, new, options, paths)


def page_patch(span: Span, options: Sequence[str], paths: Sequence[str], *, terminal: bool) -> int:
    """Git writes straight to our output; returns its exit code."""
    with _captured_change(span) as (git, new):
        return show_patch(git, span.old.tree, new, options, paths, terminal=terminal)
