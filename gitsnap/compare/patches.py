"""The patch of a span."""

import contextlib
from collections.abc import Iterator, Sequence

from gitsnap.compare.report import now_ignored
from gitsnap.compare.spans import Span
from gitsnap.git.objects import Entry
from gitsnap.git.patch import patch_bytes, show_patch
from gitsnap.git.process import Git
from gitsnap.git.trees import differences, patch_tree
from gitsnap.repo.caller import Caller
from gitsnap.sessions.states import SkippedPaths


def uncaptured_files(span: Span) -> dict[str, Entry | None]:
    """Return the earlier version of each file that differs only for being skipped or ignored by now."""
    changes = differences(span.objects.git, span.old.tree, span.new.tree)
    before = {change.path: change.old for change in changes}
    skips, hidden = SkippedPaths(span.new.detail.skipped), now_ignored(span, before)
    return {path: entry for path, entry in before.items() if path in hidden or skips.covering(path)}


@contextlib.contextmanager
def _captured_change(span: Span, folder: str) -> Iterator[tuple[Git, str]]:
    """Yield git and the later tree, with uncaptured files put back so as not to read as deleted."""
    new, lacking = span.new, uncaptured_files(span)
    if not lacking:
        yield span.objects.git.within(folder), new.tree
        return
    with span.objects.scratch() as layer:
        tree = patch_tree(layer, new.tree, lacking)
        layer.flush()
        yield layer.git.within(folder), tree


def patch(span: Span, caller: Caller, options: Sequence[str], paths: Sequence[str]) -> bytes:
    with _captured_change(span, caller.folder) as (git, new):
        return patch_bytes(git, span.old.tree, new, options, paths)


def page_patch(
    span: Span, caller: Caller, options: Sequence[str], paths: Sequence[str], *, terminal: bool
) -> int:
    """Let git write the patch straight to our output, and return its exit code."""
    with _captured_change(span, caller.folder) as (git, new):
        return show_patch(git, span.old.tree, new, options, paths, terminal=terminal)
