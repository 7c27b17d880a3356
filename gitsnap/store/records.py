"""Format 1. Field names are the stored keys: add fields with defaults, never rename or remove one."""

from collections.abc import Callable
from typing import NamedTuple

from gitsnap.store.codec import Oid, Path, RecordId, Time, Token


class Header(NamedTuple):
    """`session.msgpack`: the session as of that shelf's last write, so that listing reads no records."""

    uid: Token
    clone: Token
    worktree: Token
    created: Time
    updated: Time
    seq: int = 0
    writes: int = 0
    trail: bytes = b""
    message: str = ""
    branch: Path | None = None
    agent: str | None = None
    parent: Token | None = None
    resumed: Token | None = None
    ended: Time | None = None
    pre: RecordId | None = None
    post: RecordId | None = None
    snapshot: RecordId | None = None
    operation: RecordId | None = None
    test: RecordId | None = None
    brief: RecordId | None = None
    turns: int = 0
    iteration: int = 0
    brief_number: int = 0
    brief_time: Time = 0
    brief_branch: Path | None = None
    automatic_count: int = 0
    automatic_bytes: int = 0
    automatic_since: Time | None = None
    author: str = ""
    is_run: bool = False
    opened_by: str = ""  # "test" or "watch", if that found none open. Nobody means to take its post

    @property
    def final(self) -> RecordId | None:
        """The snapshot that it ends on, so far."""
        return self.post or self.snapshot


class Stamp(NamedTuple):
    """What every record has. `automatic` records may be thinned, which frees about `weight` bytes."""

    kind: str
    id: RecordId
    uid: Token
    seq: int
    time: Time
    automatic: bool = False
    weight: int = 0


class SnapshotPart(NamedTuple):
    commit: Oid
    tree: Oid
    staged_tree: Oid
    head: Oid | None
    branch: Path | None
    fingerprint: str
    message: str = ""
    # Where the inner repositories are as at `pre`, this stands for an annex's `inner`, and saves its write.
    whole_tree: Oid | None = None
    # The same, from a watcher, which leaves it to readers to work out that tree from `pre`'s.
    inner_as_at_pre: bool = False

    @property
    def rests_on_pre(self) -> bool:
        """Whether it takes its inner repositories from `pre`'s annex."""
        return bool(self.whole_tree) or self.inner_as_at_pre


class Skip(NamedTuple):
    """A path ending in a slash stands for all below it. Its `digest`, if any, changes with those files."""

    path: Path
    reason: str
    size: int = 0
    mtime: Time = 0
    digest: str = ""


class Digest(NamedTuple):
    path: Path
    sha256: str
    size: int
    mtime: Time


class ArtifactList(NamedTuple):
    """`<id>.artifacts`: a checkpoint's long list of artifacts, in columns. Equal lists are one blob."""

    paths: tuple[Path, ...]
    hashes: tuple[bytes, ...]
    sizes: tuple[int, ...]
    mtimes: tuple[Time, ...]


class ExactFile(NamedTuple):
    """A changed file's permissions and, where git converts its content, where its own bytes are."""

    path: Path
    mode: int
    raw: Oid | None = None
    filtered: bool = False


class IndexEntry(NamedTuple):
    path: Path
    mode: int
    oid: Oid
    stage: int = 0


class OwnCommit(NamedTuple):
    oid: Oid
    time: Time
    subject: str


class Detail(NamedTuple):
    """The bulky half of a snapshot's record, decoded only when needed."""

    staged: tuple[Path, ...] = ()
    unstaged: tuple[Path, ...] = ()
    untracked: tuple[Path, ...] = ()
    skipped: tuple[Skip, ...] = ()
    exact: tuple[ExactFile, ...] = ()
    conflicts: tuple[IndexEntry, ...] = ()
    intent_to_add: tuple[Path, ...] = ()
    key_files: tuple[Digest, ...] = ()
    artifacts: tuple[Digest, ...] = ()
    loop_state: str | None = None
    warnings: tuple[str, ...] = ()
    rules: Token | None = None
    hidden_edits: tuple[Path, ...] = ()
    # No untracked file was looked for, so a path that the tree lacks may well have existed.
    tracked_only: bool = False
    # Skipped paths whose index entries differed from HEAD's and were not recorded.
    withheld: tuple[Path, ...] = ()

    @property
    def uncommitted(self) -> set[str]:
        return {*self.staged, *self.unstaged, *self.untracked}


class History(NamedTuple):
    """Also in a snapshot's record: the session's commits so far, and where HEAD's reflog stood at `pre`."""

    commits: tuple[OwnCommit, ...] = ()
    reflog_mark: tuple[str, ...] = ()


class Counts(NamedTuple):
    type: str
    total: int
    passed: int
    failed: int
    skipped: int
    failing: tuple[str, ...] = ()
    aborted: bool = False
    passing: tuple[str, ...] = ()
    skipped_names: tuple[str, ...] = ()

    @property
    def clean(self) -> bool:
        """Whether the run came to its end with no failure."""
        return not self.failed and not self.aborted

    def renamed(self, rename: Callable[[str], str]) -> "Counts":
        """Return a copy in which every test's name has gone through `rename`."""
        return self._replace(
            failing=tuple(map(rename, self.failing)),
            passing=tuple(map(rename, self.passing)),
            skipped_names=tuple(map(rename, self.skipped_names)),
        )


class RunScope(NamedTuple):
    """The tests that a command asked for, as keyed digests. A target is a prefix of those below it."""

    suite: str
    targets: tuple[str, ...] = ()
    filters: tuple[str, ...] = ()


# Why a run is `untied` from its tree: other code was in place for it, or no look came before it.
SWAPPED, UNSEEN = "swapped", "unseen"


class TestRunPart(NamedTuple):
    """`snapshot` holds the tested tree, but for `edited_after`, which changed during or after the run.

    An `empty` run said that it found no test to run.
    """

    snapshot: RecordId
    tree: Oid
    source: str
    success: bool
    command: tuple[str, ...] = ()
    files: tuple[Path, ...] = ()
    exit_code: int | None = None
    duration_ms: int | None = None
    counts: Counts | None = None
    coverage: float | None = None
    edited_after: tuple[Path, ...] = ()
    scopes: tuple[RunScope, ...] = ()
    untied: str = ""
    empty: bool = False


class Findings(NamedTuple):
    """In a post's record: what it found in result files beside any test run. In a pre's: their hashes."""

    coverage: float | None = None
    result_warnings: tuple[str, ...] = ()
    old_results: tuple[str, ...] = ()


class OperationPart(NamedTuple):
    before: RecordId
    after: RecordId | None = None
    paths: tuple[Path, ...] = ()
    undoes: RecordId | None = None
    partial: bool = False
    edited: tuple[Path, ...] = ()
    message: str = ""
    # A turn: its number in the session, and whether work began it without a prompt.
    number: int = 0
    unprompted: bool = False
    # The session's `seq` when the turn's last message said that the tests pass, if it did.
    claimed_at: int = 0


class BriefPart(NamedTuple):
    number: int
    snapshot: RecordId
    tree: Oid
    head: Oid | None
    branch: Path | None
    confirmed: bool
    goal: str
    supersedes: RecordId | None = None
    tests_current: bool | None = None
    skipped: tuple[Skip, ...] = ()
    # A copy that `resume` made under the same id, and whether another clone wrote the original.
    carried: bool = False
    fetched: bool = False


class BackupPart(NamedTuple):
    """`place` is tree, outside or label. With no `sha256`, the file did not exist. 0 is no `ctime`."""

    path: Path
    place: str
    sha256: str | None = None
    size: int = 0
    mode: int = 0
    ctime: Time = 0
    older: bool = False  # it had these bytes before the session began, under any name


class Version(NamedTuple):
    """A file's type, permissions and exact bytes."""

    mode: int
    oid: Oid


class Replacement(NamedTuple):
    path: Path
    before: Version | None
    after: Version | None


class ChangeTime(NamedTuple):
    """When a file had last changed, as it was copied."""

    path: Path
    ctime: Time


class FolderMode(NamedTuple):
    path: Path
    mode: int


class InnerRepository(NamedTuple):
    """A submodule or nested repository. With no `git_dir`, its folder has no `.git`.

    The `unfiltered` files, from its own top, need a filter that was not run.
    """

    path: Path
    head: Oid | None
    branch: Path | None
    head_tree: Oid
    git_dir: Path | None = None
    unfiltered: tuple[Path, ...] = ()


class InnerPart(NamedTuple):
    """A snapshot's `tree` with the inner work trees in place of its gitlinks, and their paths' `detail`."""

    tree: Oid
    repositories: tuple[InnerRepository, ...]
    detail: Detail
    fingerprint: str

    def joined(self, outer: Detail) -> Detail:
        """Return the whole snapshot's detail, with an inner repository's files in place of its folder."""
        covered = {f"{inner.path}/" for inner in self.repositories}
        return outer._replace(
            unstaged=(*outer.unstaged, *self.detail.unstaged),
            untracked=tuple(
                path for path in (*outer.untracked, *self.detail.untracked) if path not in covered
            ),
            skipped=self.skips(outer),
            exact=(*outer.exact, *self.detail.exact),
            hidden_edits=(*outer.hidden_edits, *self.detail.hidden_edits),
        )

    def skips(self, outer: Detail) -> tuple[Skip, ...]:
        """Return what the whole snapshot leaves out."""
        covered = {f"{inner.path}/" for inner in self.repositories}
        return tuple(
            sorted(skip for skip in (*outer.skipped, *self.detail.skipped) if skip.path not in covered)
        )

    def roots(self) -> tuple[str, ...]:
        """Return the objects from which all its content is reached."""
        raw = (row.raw for row in self.detail.exact if row.raw)
        return self.tree, *(inner.head_tree for inner in self.repositories), *raw


class LineCount(NamedTuple):
    path: Path
    insertions: int
    deletions: int


class Annex(NamedTuple):
    """The private part of a record, kept under the same id in the private store."""

    label: str | None = None
    loop_state: str | None = None
    command: tuple[str, ...] = ()
    raw: tuple[IndexEntry, ...] = ()
    files: tuple[Replacement, ...] = ()
    index_paths: tuple[Path, ...] = ()
    index_before: tuple[IndexEntry, ...] = ()
    index_after: tuple[IndexEntry, ...] = ()
    ctimes: tuple[ChangeTime, ...] = ()
    private_folders: tuple[FolderMode, ...] = ()
    # A turn: the start of a prompt that is more than its label, and what the agent said at its stop, if any.
    prompt: str | None = None
    last_message: str | None = None
    failed: bool | None = None
    inner: InnerPart | None = None
    # A small turn: its two trees and the lines that differ, which are slow to count for a whole log at once.
    counted: tuple[Oid, ...] = ()
    line_counts: tuple[LineCount, ...] = ()
    # A snapshot: its files that `pre` may lack though they are older, as after a move from an ignored place.
    older: tuple[Path, ...] = ()
    # A snapshot: as `older`, but perhaps edited since. A pre's are those that the session before lacked.
    moved: tuple[Path, ...] = ()
    # A snapshot: files that are older than `pre` and were renamed since, perhaps over one of its own.
    renamed: tuple[Path, ...] = ()


class Side(NamedTuple):
    """A file at one look. With no `oid`, its content was not kept. Unless `exact`, it is git's version."""

    mode: int
    oid: Oid | None
    exact: bool = True


class FileStep(NamedTuple):
    path: Path
    before: Side | None
    after: Side | None


class StepPart(NamedTuple):
    """A change of files between two looks. `label` is the command or the edit that made it.

    `discarded` are the files whose uncommitted state it threw away, and `vanished` the ignored paths that
    went. It is the agent's after all if one of the `lapsed` calls turns out to have been running.
    `unsaved` are untracked files that it changed or removed, and that were too large to be copied first.
    """

    time: Time
    owner: str
    label: str
    files: tuple[FileStep, ...]
    discarded: tuple[Path, ...] = ()
    vanished: tuple[Path, ...] = ()
    lapsed: tuple[str, ...] = ()
    unsaved: tuple[Path, ...] = ()


class StepLog(NamedTuple):
    """`<id>.steps`, and each entry of a journal. Unless `by_owner`, the turn counts whole.

    `commits` were made in the agent's calls.
    """

    steps: tuple[StepPart, ...] = ()
    by_owner: bool = False
    ended_late: tuple[str, ...] = ()
    commits: tuple[str, ...] = ()
