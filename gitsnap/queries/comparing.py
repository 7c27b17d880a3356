"""The two states that `report A B` and `diff A B` mean, and the patch between them."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence

from gitsnap.errors import SnapError
from gitsnap.git.patch import patch_bytes, show_patch
from gitsnap.sessions.report import Span, record_span, session_span
from gitsnap.sessions.states import snapshot_id_of
from gitsnap.store.lookup import current_session, find_record
from gitsnap.store.names import name_fault
from gitsnap.store.session import StoredSession
from gitsnap.store.workspace import Workspace


def _as_session(workspace: Workspace, spec: str) -> StoredSession | None:
    return None if spec in ("pre", "post") or name_fault(spec) else StoredSession.load(workspace, spec)


def _snapshot(workspace: Workspace, name: str | None, spec: str, *, start: bool) -> tuple[StoredSession, str]:
    """A session's name stands for its pre at the start, and for its end at the end."""
    if session := _as_session(workspace, spec):
        header = session.header
        return session, session.snapshot(header.pre if start else header.post or header.snapshot).id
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


def patch(span: Span, options: Sequence[str], paths: Sequence[str]) -> bytes:
    git = span.objects.git.within(span.session.workspace.place.folder)
    return patch_bytes(git, span.old.tree, span.new.tree, options, paths)


def page_patch(span: Span, options: Sequence[str], paths: Sequence[str], *, terminal: bool) -> int:
    """Git writes straight to our output; returns its exit code."""
    git = span.objects.git.within(span.session.workspace.place.folder)
    return show_patch(git, span.old.tree, span.new.tree, options, paths, terminal=terminal)
