"""What became of tests between two moments, as their source shows."""

import re
from collections import defaultdict

from gitsnap.compare.definitions import (
    Definition,
    definitions_in,
    helpers_in,
    is_file_named,
    is_named,
    may_define_tests,
    only_grew,
)
from gitsnap.compare.trail import Trail


class Fates:
    """The tests of the files that differ between two moments: each as it was, and as it is or None."""

    def __init__(self, trail: Trail, start: int, end: int) -> None:
        changes = [change for change in trail.changes(start, end) if may_define_tests(change.path)]
        self._trail, self._changes = trail, {change.path: change for change in changes}
        before = [d for path, old, _ in changes for d in definitions_in(path, trail.text(old))]
        after = [d for path, _, new in changes for d in definitions_in(path, trail.text(new))]
        self.successors: dict[Definition, Definition | None] = dict.fromkeys(before)
        # The surest matches go first: untouched, edited in place, moved, moved and edited, renamed.
        for fields in ("path within name body", "path within name", "name body", "name", "body"):
            after = self._pair(after, fields.split())
        self.added = after

    def _pair(self, unpaired: list[Definition], fields: list[str]) -> list[Definition]:
        waiting = defaultdict(list)
        for new in unpaired:
            waiting[tuple(getattr(new, field) for field in fields)].append(new)
        for old, successor in self.successors.items():
            if successor is None and (alike := waiting[tuple(getattr(old, field) for field in fields)]):
                self.successors[old] = alike.pop(0)
        return [new for alike in waiting.values() for new in alike]

    def of(self, test: str) -> tuple[Definition, Definition | None] | None:
        """Return a test's two sides, by a runner's name for it. None means that its file is unchanged."""
        named = [pair for pair in self.successors.items() if is_named(pair[0], test)]
        if not named:  # a file that does not load fails under its own name
            named = [(old, None) for old in self.removed if is_file_named(old, test)]
        return max(named, key=lambda pair: (len(pair[0].name), pair[0] != pair[1]), default=None)

    def differ(self, old: Definition, new: Definition) -> bool:
        """Return whether a test's own lines changed, or a helper or constant of its file that they name."""
        if old.body != new.body:
            return True
        before = helpers_in(self._trail.text(self._changes[old.path].old))
        after = helpers_in(self._trail.text(self._changes[new.path].new))
        named = before.keys() & after.keys() & set(re.findall(r"\w+", new.own))
        return not all(only_grew(before[name], after[name]) for name in named)

    @property
    def removed(self) -> list[Definition]:
        return [old for old, new in self.successors.items() if new is None]

    @property
    def newly_skipped(self) -> list[Definition]:
        return [old for old, new in self.successors.items() if new and new.skipped > old.skipped]
