"""Decide which files of a stored snapshot must not leave, and rebuild it without them.

A snapshot is judged by today's rules, whichever release took it. What HEAD has is never withheld.
"""

import hashlib
import os
import posixpath
import re
from collections.abc import Collection, Iterable
from functools import cache

from gitsnap.capture.bounds import git_folders
from gitsnap.capture.changes import NESTED, SUBMODULE
from gitsnap.capture.untracked import EXCLUDED, SECRET
from gitsnap.git.folders import GIT_FOLDER, GitFolders
from gitsnap.git.objects import GITLINK, IDENTITY, SYMLINK, Objects
from gitsnap.git.process import Git
from gitsnap.git.reader import damaged
from gitsnap.git.rules import ancestors, ignored
from gitsnap.git.trees import TreeView, patch_tree
from gitsnap.policy import PERSONAL, is_personal_agent_file, is_secret_name, originals_of, path_matcher
from gitsnap.sessions.states import SkippedPaths
from gitsnap.share.filters import UNFILTERED, Filters
from gitsnap.share.own_output import OWN_OUTPUT, holds_own_output
from gitsnap.store.records import Detail, Digest, Skip, SnapshotPart
from gitsnap.store.session import StoredSession
from gitsnap.store.shelf import StoredRecord

IN_HOME = "untracked in a home folder"
SPARE_COPY = "a spare copy of an ignored file"
# The first release's records do not say where they were made, so these have to tell.
_SETTINGS_OF_A_HOME = (".gitconfig", ".bashrc", ".bash_profile", ".profile", ".zshrc", ".zprofile", ".zshenv")
_SIGN_OF_A_HOME = (
    r"(?:(?:home|Users)/[^/]+/|root/)?"
    r"(?:\.\w+_history|\.viminfo|\.lesshst|\.Xauthority|\.ssh/(?:known_hosts|id_.*)|\.local/(?:share|state)/.*"
    r"|\.[^/]+/gitsnap/(?:clone|private\.git/.*))"  # its own git folder, hidden as for dotfiles
)


def is_spare_of_ignored(git: Git, path: str) -> bool:
    """Return whether it is named like a copy of an ignored file, such as the one that an editor keeps."""
    return bool(ignored(git, originals)) if (originals := originals_of(path, git.cwd)) else False


class Rules:
    """What this clone knows of a session beyond its records. Its settings bind only its own sessions."""

    def __init__(self, session: StoredSession) -> None:
        repo = session.repo
        self._session = session
        self.state_file = repo.settings.state_file
        self.sha256_of = cache(lambda oid: hashlib.sha256(repo.shared.objects.blob(oid)).hexdigest())
        self.is_own_output = cache(lambda entry: holds_own_output(repo.shared.objects, entry))
        self.is_secret = cache(is_secret_name)
        self.is_spare_copy = cache(lambda path: session.own and is_spare_of_ignored(repo.git, path))
        self.is_excluded = cache(repo.settings.excluded if session.own else path_matcher(()))
        self.git_folders = [git_folders(repo)] if session.own else []
        objects, pre = repo.shared.objects, session.get("log", session.header.pre)
        start = [TreeView(objects, pre.part(SnapshotPart).tree)] if pre else []
        self.filters = Filters(objects, repo.git if session.own else None, start)

    def is_in_home(self, record: StoredRecord, detail: Detail, files: TreeView) -> bool:
        """Return whether the snapshot was taken in a home folder, or above one."""
        if "tracked_only" in record.fields:
            return detail.tracked_only
        if self._session.here:
            return self._session.repo.tracked_only
        paths = (*detail.untracked, *(skip.path for skip in detail.skipped))
        return any(map(files.file, _SETTINGS_OF_A_HOME)) or any(
            map(re.compile(_SIGN_OF_A_HOME).fullmatch, paths)
        )


def stash_parents(objects: Objects, snapshot: SnapshotPart) -> tuple[str, str]:
    """Return the commit that a snapshot builds on, and the commit of its index."""
    links = objects.commit(snapshot.commit)
    if links is None or len(links.parents) != 2:
        raise damaged(f"snapshot {snapshot.commit} is missing or corrupt")
    return links.parents[0], links.parents[1]


class CleanSnapshot:
    """One snapshot as it may leave. `withheld` maps each path that it loses to the entry that lists it."""

    def __init__(
        self, objects: Objects, rules: Rules, record: StoredRecord, changed: Collection[str]
    ) -> None:
        """Clean the record. `changed` are the files in which its tree or staged tree differs from HEAD."""
        self.id = record.id
        self._objects = objects
        self._rules = rules
        self._stored = stored = record.part(SnapshotPart)
        detail = record.part(Detail)
        self._base, self._index = stash_parents(objects, stored)
        base = objects.commit(self._base)
        if base is None:
            raise damaged(f"commit {self._base} is missing")
        self._head = TreeView(objects, base.tree)
        self._files, self._staged = TreeView(objects, stored.tree), TreeView(objects, stored.staged_tree)
        in_trees = (GitFolders.in_tree(objects, view) for view in (self._files, self._staged))
        self._git_folders = [*rules.git_folders, *in_trees]
        self._skipped = SkippedPaths(detail.skipped)
        self._hidden_edits = set(detail.hidden_edits)
        self._is_in_home = rules.is_in_home(record, detail, self._files)
        paths = {
            *changed,
            *(entry.path for entry in detail.exact),
            *(stage.path for stage in detail.conflicts),
        }
        self._unfiltered = rules.filters.missed(
            paths, self._head, self._files, self._staged, commit=stored.head, exact=detail.exact
        )
        self.withheld = {path: skip for path in sorted(paths) if (skip := self.reason_to_withhold(path))}
        self.detail = self._clean_detail(detail)
        is_clean = self.detail == detail and not self.withheld and not any(e.filtered for e in detail.exact)
        self.snapshot = stored if is_clean and objects.identity == IDENTITY else self._rebuilt(record)

    def reason_to_withhold(self, path: str) -> Skip | None:
        """Return the entry that would list this file as skipped, or None if its content may leave."""
        if skip := self._private_folder(path) or self._skipped.covering(path):
            return skip
        if self._rules.is_excluded(path):
            return Skip(path, EXCLUDED)
        if path in self._hidden_edits or not self._head.file(path):  # the gate asks about committed ones
            if self._rules.is_secret(path):
                return Skip(path, SECRET)
            if is_personal_agent_file(path):
                return Skip(path, PERSONAL)
        if not self._head.file(path) and self._rules.is_spare_copy(path):
            return Skip(path, SPARE_COPY)
        entries = {self._files.file(path), self._staged.file(path)} - {self._head.file(path)}
        if any(map(self._rules.is_own_output, entries)):
            return Skip(path, OWN_OUTPUT)
        return Skip(path, UNFILTERED) if path in self._unfiltered else None

    def has_filter(self, path: str) -> bool:
        return bool(self._rules.filters.due([path], [self._head, self._files]))

    def _private_folder(self, path: str) -> Skip | None:
        """Return the entry for a place in which even the names of files are private."""
        if (inner := self._skipped.covering(path)) and inner.reason in (SUBMODULE, NESTED):
            return inner
        for folders in self._git_folders:
            if folder := folders.holding(path):
                return Skip(f"{folder}/", GIT_FOLDER)
        if self._is_in_home and not self._is_tracked(path.rstrip("/")):
            untracked = [f"{folder}/" for folder in ancestors(path) if not self._is_tracked(folder)]
            return Skip(untracked[-1] if untracked else path, IN_HOME)
        return None

    def _is_tracked(self, path: str) -> bool:
        return bool(self._staged.entry(path) or self._head.entry(path))

    def named(self, paths: Iterable[str]) -> tuple[str, ...]:
        """Return the paths that may be named. A git folder stands for all that is in it."""
        skips = (self._private_folder(path) or Skip(path, "") for path in paths)
        return tuple(dict.fromkeys(skip.path for skip in skips if skip.reason != IN_HOME))

    def held_blob(self, path: str) -> str | None:
        """Return the blob of this file, or of the one that it links to, if it leaves with the snapshot."""
        entry = self._files.file(path)
        if entry and entry.mode == SYMLINK:
            target = os.fsdecode(self._objects.blob(entry.oid))
            path = posixpath.normpath(posixpath.join(posixpath.dirname(path), target))
            entry = None if path.startswith("/") else self._files.file(path)
        if entry is None or entry.mode in (SYMLINK, GITLINK):
            return None
        return None if path in self.withheld or self._skipped.covering(path) else entry.oid

    def _digests(self, files: tuple[Digest, ...]) -> tuple[Digest, ...]:
        """Return the digests, less the hash of content that stays: a short secret can be guessed from it."""

        def is_of_sent_content(file: Digest) -> bool:
            blob = self.held_blob(file.path) if file.sha256 else None
            return blob is not None and self._rules.sha256_of(blob) == file.sha256

        return tuple(
            file if is_of_sent_content(file) else file._replace(sha256="")
            for file in files
            if not self._private_folder(file.path)
        )

    def _clean_detail(self, detail: Detail) -> Detail:
        skips = (*self.withheld.values(), *(self._private_folder(s.path) or s for s in detail.skipped))
        listed = {skip.path: skip for skip in skips if skip.reason != IN_HOME}
        in_conflict = {stage.path for stage in detail.conflicts}
        from_index = {
            path
            for path in self.withheld
            if path in in_conflict or self._staged.file(path) != self._head.file(path)
        }
        same_skips = listed.keys() == {skip.path for skip in detail.skipped}
        state_file = self._rules.state_file
        return detail._replace(
            staged=self.named(detail.staged),
            untracked=self.named(detail.untracked),
            skipped=detail.skipped if same_skips else tuple(sorted(listed.values())),
            exact=tuple(entry for entry in detail.exact if entry.path not in self.withheld),
            conflicts=tuple(stage for stage in detail.conflicts if stage.path not in self.withheld),
            tracked_only=self._is_in_home,
            withheld=self.named((*detail.withheld, *sorted(from_index))),
            key_files=self._digests(detail.key_files),
            artifacts=self._digests(detail.artifacts),
            loop_state=detail.loop_state
            if detail.loop_state and state_file and self.held_blob(state_file)
            else None,
        )

    def _rebuilt(self, record: StoredRecord) -> SnapshotPart:
        """Return it with HEAD's entry for each withheld file. Its fingerprint hashes private content too."""
        stored, seconds = self._stored, record.stamp.time // 1000
        tree, staged_tree = (
            patch_tree(self._objects, old, {p: self._head.file(p) for p in self.withheld if view.file(p)})
            for old, view in ((stored.tree, self._files), (stored.staged_tree, self._staged))
        )
        objects = self._objects
        if (tree, staged_tree) == (stored.tree, stored.staged_tree) and objects.identity == IDENTITY:
            return stored._replace(fingerprint="")
        base = stored.head or objects.add_commit(objects.empty_tree, [], self._message(self._base), 0)
        index = objects.add_commit(staged_tree, [base], self._message(self._index), seconds)
        commit = objects.add_commit(tree, [base, index], self._message(stored.commit), seconds)
        return stored._replace(commit=commit, tree=tree, staged_tree=staged_tree, fingerprint="")

    def _message(self, commit: str) -> str:
        found = self._objects.find(commit)
        if found is None:
            raise damaged(f"commit {commit} is missing")
        return found.data.partition(b"\n\n")[2].decode(errors="replace").removesuffix("\n")
