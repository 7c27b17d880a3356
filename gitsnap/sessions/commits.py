"""A session's own commits: those made here, not those that came with a pull or a switch.

HEAD's reflog tells them apart. It stays in this clone, so each snapshot records the answer.
"""

import hashlib
import re

from gitsnap.git.history import (
    LoggedCommit,
    ReflogEntry,
    existing,
    head_reflog,
    listed_commits,
    log,
    off_every_branch,
    resolve_commit,
    same_change,
)
from gitsnap.repo.repo import Repo
from gitsnap.store.records import History, OwnCommit

_MARK_LENGTH = 3
_CREATES = r"(commit|cherry-pick|revert|am)\b(?!.*: fast-forward$)|(merge|pull)\b.*: Merge made by"
_REWRITES = r"(?:rebase|pull)\b[^:]*\((pick|continue|edit|reword|squash|fixup)\):"


def _marks(entries: list[ReflogEntry]) -> list[str]:
    return [hashlib.sha256(f"{e.commit.oid} {e.time} {e.action}".encode()).hexdigest()[:12] for e in entries]


def opening_history(repo: Repo) -> History:
    return History(reflog_mark=tuple(_marks(head_reflog(repo.git, _MARK_LENGTH))))


def _entries_since(repo: Repo, mark: tuple[str, ...], started: int) -> tuple[list[ReflogEntry], bool]:
    """Return the reflog since `mark`, oldest first, and whether `mark` is still in it.

    Its times are coarse and settable: a last resort.
    """
    for most in (16, 512, 32_768):
        entries = head_reflog(repo.git, most)
        marks = _marks(entries)
        for position in range(len(entries) if mark else 0):
            if tuple(marks[position : position + len(mark)]) == mark:
                return entries[:position][::-1], True
        if len(entries) < most:
            break
    return [entry for entry in reversed(entries) if not mark or entry.time >= started // 1000], False


def _made_here(repo: Repo, entries: list[ReflogEntry], known: list[LoggedCommit]) -> list[LoggedCommit]:
    made = {commit.oid: commit for commit in known}
    previous = None
    for entry in entries:
        commit = entry.commit
        if re.match(_CREATES, entry.action):
            if entry.action.startswith("commit (amend)") and previous:
                made.pop(previous, None)
            made[commit.oid] = commit
        elif step := re.match(_REWRITES, entry.action):
            # A rebase keeps the author's time. It also copies older commits, which stay someone else's.
            retitles = step[1] in ("reword", "squash")
            same = (c for c in made.values() if c.author_time == commit.author_time)
            namesakes = (own for own in made.values() if own.subject == commit.subject)
            if any(retitles or own.subject == commit.subject for own in same) or any(
                same_change(repo.git, own.oid, commit.oid)
                for own in namesakes  # as after --ignore-date
            ):
                made[commit.oid] = commit
        previous = commit.oid
    return list(made.values())


def _without_reflog(repo: Repo, start: str | None, head: str, started: int) -> list[LoggedCommit]:
    email = repo.settings.text("user.email")
    span = [head, *(f"^{commit}" for commit in existing(repo.git, [start] if start else []))]
    commits = log(repo.git, *span, first_parents_since=started // 1000)
    return [c for c in reversed(commits) if c.author_time >= started // 1000 and email in (None, c.email)]


def history_since(repo: Repo, last: History, *, start: str | None, head: str | None, started: int) -> History:
    """Return the session's commits, newest first. `start` is HEAD at pre, and `last` the last answer."""
    if not repo.in_repository:
        return last
    entries, complete = _entries_since(repo, last.reflog_mark, started)
    known: list[LoggedCommit] = []
    if not complete:  # an expired reflog takes nothing back
        present = existing(repo.git, (commit.oid for commit in last.commits))
        known = listed_commits(repo.git, [own.oid for own in reversed(last.commits) if own.oid in present])
        if head and head != start and (last.reflog_mark or not entries):
            # What remains of the reflog speaks for itself; only what came before it is guessed.
            unlogged = resolve_commit(repo.git, f"HEAD@{{{len(entries)}}}") if entries else head
            known += _without_reflog(repo, start, unlogged, started) if unlogged else []
    made = _made_here(repo, entries, known)
    candidates = [OwnCommit(c.oid, min(c.time, 1 << 34) * 1000, c.subject[:200]) for c in reversed(made)]
    abandoned = off_every_branch(repo.git, [commit.oid for commit in candidates])
    return last._replace(commits=tuple(commit for commit in candidates if commit.oid not in abandoned))
