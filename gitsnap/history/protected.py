"""The changes of protected files, which steps record and no patch shows."""

from collections.abc import Iterable, Iterator

from gitsnap.compare.spans import Span
from gitsnap.compare.timeline import turns_within
from gitsnap.git.objects import Objects
from gitsnap.git.trees import TreeView
from gitsnap.store.records import FileStep
from gitsnap.store.selectors import Selected
from gitsnap.store.steps import step_log


def protected_changes(objects: Objects, selected: Selected, trees: Iterable[str]) -> Iterator[FileStep]:
    """Yield what a turn, iteration or step did to the protected files that none of its `trees` holds."""
    views, is_protected = (
        [TreeView(objects, tree) for tree in trees],
        selected.session.repo.settings.protected,
    )
    for session, turn, number, _ in [selected] if selected.turn else turns_within(selected.session):
        steps = step_log(session, turn.id).steps if turn else ()
        for file in (
            file for step in (steps[number - 1 : number] if number else steps) for file in step.files
        ):
            if is_protected(file.path) and not any(view.file(file.path) for view in views):
                yield file


def unshown_paths(span: Span, selected: Selected) -> list[str]:
    """Return the protected files that the span of a session, turn, iteration or step changed."""
    trees = span.old.tree, span.new.tree
    changes = protected_changes(span.objects, selected, trees) if selected.is_change else ()
    return sorted({file.path for file in changes})
