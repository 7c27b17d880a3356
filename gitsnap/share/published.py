"""What the other side already has of a file, so that the gate judges only what is new."""

from functools import cached_property

from gitsnap.git.objects import Objects
from gitsnap.git.outgoing import OutgoingObjects
from gitsnap.git.trees import TreeView
from gitsnap.share.secrets import Match

_LARGEST_COMPARED_BYTES = 4 << 20
# These can go on below the line on which they start.
_LINES_OF_A_MATCH = {"private-key": 200, "aws-secret-key": 3}


class Published:
    """The files in those commits of the other side on which the outgoing ones build."""

    def __init__(self, objects: Objects, found: OutgoingObjects) -> None:
        self._objects = objects
        self._commits = {parent for parents in found.commits.values() for parent in parents}
        self._commits.difference_update(found.commits)

    @cached_property
    def _trees(self) -> list[TreeView]:
        return [TreeView(self._objects, tree) for tree in set(map(self._objects.tree_of, self._commits))]

    def versions(self, path: str) -> list[bytes]:
        """Return the contents that the file has there."""
        blobs = {entry.oid for tree in self._trees if (entry := tree.file(path))}
        return [item.data for item in self._objects.reader.read(list(blobs), _LARGEST_COMPARED_BYTES) if item]

    def new_matches(self, path: str, oid: str, matches: list[Match]) -> list[Match]:
        """Return the matches in a blob whose lines no version of the file has there."""
        versions = [b"\n%b\n" % version for version in self.versions(path)]
        blob = next(self._objects.reader.read([oid], _LARGEST_COMPARED_BYTES)) if versions else None
        if blob is None:
            return matches
        lines = blob.data.split(b"\n")

        def is_there(match: Match) -> bool:
            passage = lines[match.line - 1 : match.line - 1 + _LINES_OF_A_MATCH.get(match.rule, 1)]
            length = next((n for n, line in enumerate(passage, 1) if b"-END " in line), len(passage))
            text = b"\n%b\n" % b"\n".join(passage[:length]).rstrip(b"\n")
            return any(text in version for version in versions)

        return [match for match in matches if not is_there(match)]
