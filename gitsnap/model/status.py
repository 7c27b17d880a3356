"""Summaries of sessions, and the state of the store."""

from datetime import datetime

from gitsnap.model.base import Result
from gitsnap.model.verdict import Verdict


class SessionInfo(Result):
    """A session. `state` is open, closed or unreadable (see `error`); `origin` here, worktree or fetched.

    Only an overview has the fields from `author` on. There, one that was not measured has no `verdict` and no
    counts. `task` is its message, or else its first prompt.
    """

    name: str
    state: str
    origin: str | None = None
    uid: str | None = None
    message: str = ""
    branch: str | None = None
    agent: str | None = None
    parent: str | None = None
    resumed_from: str | None = None
    started_at: datetime | None = None
    updated_at: datetime | None = None
    ended_at: datetime | None = None
    error: str | None = None
    author: str | None = None
    task: str = ""
    work_tree: str | None = None
    work_tree_gone: bool = False
    working: bool = False
    iteration_count: int = 0
    file_count: int | None = None
    insertions: int | None = None
    deletions: int | None = None
    verdict: Verdict | None = None


class AgentHooks(Result):
    """One set of an agent's hooks, and when any of them last fired in this work tree.

    `state` is current, outdated, broken or unreadable. It and `path` are None for an agent that has
    fired without hooks of its own.
    """

    agent: str
    last_fired_at: datetime | None = None
    state: str | None = None
    path: str | None = None
    project: bool = False
    hint: str | None = None


class Watcher(Result):
    """The work tree's watcher. `last_stop` is why the last one ended, and `warning` what is amiss."""

    running: bool = False
    pid: int | None = None
    last_stop: str | None = None
    warning: str | None = None


class Status(Result):
    """The state of the store. `interrupted` is the `SESSION/ID` of a rewind or undo that did not finish.

    `abandoned_sessions` are those of the `open_sessions` whose agent was killed.
    """

    work_tree: str
    in_repository: bool
    session: SessionInfo | None
    session_count: int
    open_sessions: tuple[str, ...]
    unreadable_sessions: tuple[str, ...]
    interrupted: str | None
    last_hook_error: str | None
    shared_bytes: int
    private_bytes: int
    agents: tuple[AgentHooks, ...] = ()
    watcher: Watcher = Watcher()
    abandoned_sessions: tuple[str, ...] = ()


class Problem(Result):
    """One finding of `fsck`. `code` is stable; `subject` is a session, ref or file."""

    code: str
    subject: str
    message: str
    repaired: bool


class FsckResult(Result):
    """What `fsck` found. It is `ok` if no problem is left."""

    ok: bool
    sessions_checked: int
    problems: tuple[Problem, ...]
