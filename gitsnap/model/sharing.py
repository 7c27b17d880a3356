"""Pushing and fetching."""

from gitsnap.model.base import Result
from gitsnap.model.conversation import SharedConversation
from gitsnap.model.plans import Plan


class Transfer(Result):
    """What happens to one session.

    `status` is new, updated, up-to-date, deleted, absent, behind, purged, diverged, damaged or newer-format.
    """

    session: str
    remote_name: str
    status: str
    detail: str | None = None


class Finding(Result):
    """Something that looks secret, never the secret itself. `records` are `SESSION/ID` or commits."""

    id: str
    rule: str
    path: str
    line: int | None
    records: tuple[str, ...]


class Transferred(Result):
    """`ok` is false if a session was refused."""

    remote: str
    ok: bool
    sessions: tuple[Transfer, ...]


class PushPlan(Plan[Transferred]):
    """What would leave. `size_bytes` is before compression.

    `staged_new` are files that were added to the index, and not yet committed.
    `gone` are those of them, and of the `untracked`, that this work tree does not have now.
    `edited` are tracked files with uncommitted content in some snapshot, even if that was taken back since
    or is only one side of a conflict.
    `committed` are the files to which the `commits` give content that the other side lacks.
    `hidden_edits` are files marked skip-worktree or assume-unchanged, which `git status` does not show.
    `inner` are the files of submodules and nested repositories.
    `subjects` are commits that stay here, such as a side branch's, but whose subjects the records hold.
    `named` are the touched and skipped files whose names the briefs hold, if only briefs are sent.
    A plan with `findings` is refused, and `advice` holds the steps that get it through.
    """

    remote: str
    sessions: tuple[Transfer, ...]
    backups: tuple[str, ...]
    untracked: tuple[str, ...]
    staged_new: tuple[str, ...]
    hidden_edits: tuple[str, ...]
    commits: tuple[str, ...]
    size_bytes: int
    findings: tuple[Finding, ...]
    advice: tuple[str, ...]
    conversations: tuple[SharedConversation, ...] = ()
    inner: tuple[str, ...] = ()
    subjects: tuple[str, ...] = ()
    gone: tuple[str, ...] = ()
    edited: tuple[str, ...] = ()
    committed: tuple[str, ...] = ()
    named: tuple[str, ...] = ()
