"""Plan a push, and send it."""

import os
import random
import re
import shlex
import time
from collections.abc import Sequence
from typing import NamedTuple

from gitsnap.capture.scanner import Scanner
from gitsnap.conversations.keeping import keep_unkept_turn
from gitsnap.errors import SnapError
from gitsnap.git.history import existing, unreached
from gitsnap.git.objects import Objects
from gitsnap.git.outgoing import lacking
from gitsnap.git.pushing import Pushed, push, users_identity
from gitsnap.git.refs import Move, list_refs
from gitsnap.git.transport import Progress, Remote, adopt, choose_remote, write_bundle
from gitsnap.model.sharing import PushPlan, Transfer, Transferred
from gitsnap.repo.caller import Caller
from gitsnap.repo.repo import Repo
from gitsnap.restore.visits import require_the_present
from gitsnap.sessions.hook_backups import share_hook_backups
from gitsnap.sessions.snapshots import checkpoint
from gitsnap.share.advice import advice, refusal
from gitsnap.share.cleaning import named_in_briefs
from gitsnap.share.conversations import OutgoingConversations
from gitsnap.share.copies import original_of
from gitsnap.share.gate import Contents, commit_label, findings, shown
from gitsnap.share.inner import inner_work
from gitsnap.share.push_set import Destination, PushSet, names_for, pack_deletions, pack_sessions, survey
from gitsnap.share.secrets import Match
from gitsnap.store.catalog import load_readable, read_catalog
from gitsnap.store.lookup import default_session, named_session
from gitsnap.store.names import NOTES_REF, SHELVES, checked_name
from gitsnap.store.notes import Notes
from gitsnap.store.purge import PurgedSession, purged_sessions
from gitsnap.store.session import StoredSession, is_own
from gitsnap.store.views import commit_text
from gitsnap.store.write import writing

# Everyone's push moves the one notes ref, so of several at once only one wins each round.
_ATTEMPTS = 40
_LONGEST_PAUSE_SECONDS = 4.0
# A push that is under way there holds its locks before it has moved anything.
_ATTEMPTS_WHILE_LOCKED = 4


class Request(NamedTuple):
    remote: str | None
    bundle: str | None
    briefs_only: bool
    backups: bool
    delete: bool
    allow: Sequence[str]
    on_progress: Progress = None
    recursing: bool = False
    conversation: bool = False


def own_sessions(repo: Repo) -> list[str]:
    return [name for name, header in read_catalog(repo.shared).headers.items() if is_own(repo, header)]


def require_repository(repo: Repo) -> None:
    if not repo.in_repository:
        raise SnapError(
            "no-repository", "sessions are shared through git, and this is no repository", "run it in a clone"
        )


def plan_push(repo: Repo, caller: Caller, names: Sequence[str], request: Request) -> PushPlan:
    require_repository(repo)
    if request.bundle is not None and (request.remote is not None or request.delete):
        raise SnapError("bad-usage", "a bundle goes with neither a remote nor --delete", "choose one")
    if request.conversation and (request.briefs_only or request.delete):
        raise SnapError(
            "bad-usage", "a conversation goes with neither --briefs-only nor --delete", "choose one"
        )
    names = _with_iterations(repo, names)
    shipment = _Shipment(repo, caller, names, request)
    if not request.delete and not request.briefs_only:
        _bring_up_to_date(repo, caller, [named_session(repo, name) for name in names], request)
    with repo.shared.objects.scratch() as scratch:
        return shipment.plan(repo, scratch)[0]


def _with_iterations(repo: Repo, names: Sequence[str]) -> list[str]:
    """Return the names with those of their iterations, of which the report of a `run` is made."""
    headers, chosen = read_catalog(repo.shared).headers, list(dict.fromkeys(map(checked_name, names)))
    children: dict[str | None, list[str]] = {}
    for name, header in reversed(headers.items()):
        children.setdefault(header.parent, []).append(name)
    for name in chosen:  # it grows on the way, which reaches runs within runs
        if name in headers:
            chosen += [child for child in children.get(headers[name].uid, ()) if child not in chosen]
    return chosen


def _bring_up_to_date(
    repo: Repo, caller: Caller, sessions: Sequence[StoredSession], request: Request
) -> None:
    """Share hook backups, and checkpoint only the current session: today's files are no other's work."""
    still_open = [session for session in sessions if session.here and session.header.ended is None]
    if still_open:  # it would end on a past state, and `resume` would bring that
        require_the_present(repo)
    current = caller.session
    if still_open and current is None and (default := default_session(repo, caller)):
        current = default.name
    for session in sessions:
        if session in still_open and session.name == current:
            session = checkpoint(session, Scanner(repo)).session
        if request.conversation:
            keep_unkept_turn(session)
        if request.recursing and session.own and inner_work(session).bases:
            with writing(session) as write:  # so that it is newer than a copy that went without
                write.shelf("log")
        if request.backups and session.own:
            share_hook_backups(session)


def _stale(what: str) -> SnapError:
    return SnapError("stale-plan", f"{what} after the plan was made; nothing was sent", "plan again")


class _Shipment:
    def __init__(self, repo: Repo, caller: Caller, names: list[str], request: Request) -> None:
        self._names = names
        self._request = request
        self._scanned: dict[str, list[Match]] = {}
        self._conversations = OutgoingConversations()
        self._planned: set[object] | None = None
        self._shown_commits: set[str] | None = None
        if request.bundle is None:
            configured = repo.settings.text("snap.remote")
            self._remote = choose_remote(repo.git, caller.folder, request.remote, configured, pushing=True)
        else:
            path = caller.absolute(request.bundle)
            self._remote = Remote(path, path, is_named=False)

    def _pack(self, repo: Repo, scratch: Objects) -> tuple[PushSet, Destination]:
        request = self._request
        if repo.settings.enabled("snap.pushAsUser", default=False):
            scratch.identity = users_identity(repo.git)
        load = load_readable if request.delete else named_session
        local: dict[str, StoredSession] = {name: s for name in self._names if (s := load(repo, name))}
        known: list[StoredSession | PurgedSession] = list(local.values())
        if request.delete:
            known += purged_sessions(repo, set(self._names) - local.keys(), {s.uid for s in known})
        if request.bundle is None:
            names = {*self._names, *(name for session in known for name in names_for(session))}
            with_code = not request.delete and not request.briefs_only
            theirs = survey(scratch, self._remote, names, request.on_progress, with_branches=with_code)
        elif os.path.lexists(self._remote.address):
            raise SnapError("file-exists", f"{request.bundle} exists", "remove it, or choose another name")
        else:  # whoever reads the bundle is taken to have what our remotes have
            theirs = Destination({}, None, existing(repo.git, list_refs(repo.git, "refs/remotes").values()))
        if request.delete:
            push_set = pack_deletions(scratch, self._names, known, theirs)
            intent: set[object] = set(push_set.moves)
        else:
            wanted = ["briefs"] if request.briefs_only else SHELVES
            leaves = [leaf for leaf in wanted if request.backups or leaf != "backups"]
            push_set = pack_sessions(
                scratch, list(local.values()), leaves, theirs, recursing=request.recursing
            )
            intent = {
                shelf.commit for s in local.values() for leaf, shelf in s.shelves.items() if leaf in leaves
            }
        self._conversations = OutgoingConversations()
        if request.conversation:
            self._conversations.add(scratch, push_set, local, theirs)
            intent |= self._conversations.shelves
        # A deletion that was cut short has less left to do.
        if self._planned is not None and not intent <= self._planned:
            raise _stale("a session changed")
        self._planned = intent
        for transfer in push_set.transfers:
            if transfer.status == "diverged":
                raise SnapError(
                    "diverged",
                    f"{self._remote.label} has a diverged copy of session {transfer.session!r}",
                    "to replace that copy, remove it first, with the same remote: "
                    f"git snap push --delete {shlex.quote(transfer.session)}",
                )
        return push_set, theirs

    def plan(self, repo: Repo, scratch: Objects) -> tuple[PushPlan, PushSet, Destination]:
        push_set, theirs = self._pack(repo, scratch)
        found = lacking(scratch.git, [move.new for move in push_set.moves if move.new], push_set.known)
        contents = Contents(found)
        for session, leaf in push_set.shelves:
            contents.add_shelf(session, leaf)
        self._conversations.show_to_gate(scratch, contents, found.blobs, self._scanned)
        contents.add_files(scratch)
        allowed = [*self._request.allow, *repo.settings.allowed_findings]
        commits = [oid for oid in found.commits if oid not in contents.ours]
        if self._shown_commits is None:
            self._shown_commits = set(commits)
        elif not self._shown_commits.issuperset(commits):
            raise _stale(f"{self._remote.label} lost commits")
        messages = (item.data.partition(b"\n\n")[2] if item else b"" for item in scratch.reader.read(commits))
        subjects = [message.partition(b"\n")[0].decode(errors="replace") for message in messages]
        suspect = findings(repo, scratch, found, contents, allowed, self._scanned)
        staying = unreached(scratch.git, contents.subjects.keys() - found.commits.keys(), theirs.commits)
        left_behind = unreached(scratch.git, commits, ["HEAD"]) if suspect else ()
        new_files = sorted({*contents.untracked, *contents.staged_new})
        briefs = [s.shelves[leaf] for s, leaf in push_set.shelves] if self._request.briefs_only else []
        named = {path for shelf in briefs for path in named_in_briefs(shelf, found.blobs)}
        plan = PushPlan(
            remote=self._remote.label,
            sessions=tuple(push_set.transfers),
            backups=tuple(map(shown, sorted(contents.backups))),
            untracked=tuple(map(shown, sorted(contents.untracked))),
            staged_new=tuple(map(shown, sorted(contents.staged_new))),
            gone=tuple(shown(path) for path in new_files if not os.path.lexists(f"{repo.root}/{path}")),
            edited=tuple(map(shown, sorted(contents.edited - contents.hidden_edits))),
            committed=tuple(map(shown, sorted(contents.committed))),
            hidden_edits=tuple(map(shown, sorted(contents.hidden_edits))),
            commits=tuple(map(commit_text, commits, map(shown, subjects))),
            size_bytes=found.size,
            findings=suspect,
            inner=tuple(map(shown, sorted(contents.inner))),
            subjects=tuple(
                commit_text(c, shown(text)) for c, text in contents.subjects.items() if c in staying
            ),
            named=tuple(map(shown, sorted(named))),
            advice=advice(suspect, contents, set(map(commit_label, left_behind))),
            conversations=tuple(self._conversations.described),
            _location=repo.location,
            _apply=self._send,
        )
        return plan, push_set, theirs

    def _send(self, repo: Repo) -> Transferred:
        with repo.shared.objects.scratch() as scratch:
            deliver = self._push if self._request.bundle is None else self._write_bundle
            return Transferred(remote=self._remote.label, ok=True, sessions=deliver(repo, scratch))

    def _past_the_gate(self, repo: Repo, scratch: Objects) -> tuple[PushSet, Destination]:
        """Return the push set with the move of the notes, or raise the gate's refusal."""
        plan, push_set, theirs = self.plan(repo, scratch)
        if plan.findings:
            raise refusal(plan)
        notes = Notes(scratch, theirs.notes).edited(push_set.notes)
        if notes != theirs.notes:
            push_set.moves.append(Move(NOTES_REF, theirs.notes, notes))
            if notes and theirs.notes:
                push_set.grafts[notes] = (theirs.notes,)
        return push_set, theirs

    def _write_bundle(self, repo: Repo, scratch: Objects) -> tuple[Transfer, ...]:
        push_set, theirs = self._past_the_gate(repo, scratch)
        if not push_set.moves:
            raise SnapError("nothing-to-send", "there is nothing to put in a bundle", "see: git snap list")
        write_bundle(scratch, self._remote.address, push_set.moves, theirs.commits)
        return tuple(push_set.transfers)

    def _push(self, repo: Repo, scratch: Objects) -> tuple[Transfer, ...]:
        """Push, and again after a lost race. That shows in the refs, whatever the server said."""
        failed: list[set[tuple[str, str | None]]] = []
        result = Pushed(ok=False, refused={}, cause="")
        outcome: dict[str, Transfer] = {}
        for attempt in range(_ATTEMPTS):
            started = time.monotonic()
            push_set, theirs = self._past_the_gate(repo, scratch)
            for transfer in push_set.transfers:  # an earlier attempt may have done its part already
                if transfer.session not in outcome or transfer.status not in ("up-to-date", "absent"):
                    outcome[transfer.session] = transfer
            if not push_set.moves:
                return tuple(outcome.values())
            leases = {(move.ref, move.old) for move in push_set.moves}
            if failed.count(leases) >= (_ATTEMPTS_WHILE_LOCKED if ".lock" in result.cause else 1):
                break
            grafts = _stage(repo, scratch, push_set, theirs)
            steps = push_set.steps(deleting=self._request.delete)
            git = repo.git.borrowing(scratch.folder) if self._request.conversation else repo.git
            result = push(git, self._remote, steps, grafts, self._request.on_progress)
            if result.ok:
                self._conversations.note_sent(scratch)
                return tuple(outcome.values())
            if not result.refused:
                break
            failed.append(leases)
            # Rivals take about as long as we did, so that is the scale on which to spread out.
            spread = (time.monotonic() - started) * (attempt + 1)
            time.sleep(random.uniform(0, min(_LONGEST_PAUSE_SECONDS, spread)))
        raise _failure(self._remote, result)


def _stage(
    repo: Repo, scratch: Objects, push_set: PushSet, theirs: Destination
) -> dict[str, tuple[str, ...]]:
    """Bring what git needs for the push out of the throwaway layer, and return the grafts to use."""
    real = repo.shared.objects
    made = [move.new for move in push_set.moves if move.ref == NOTES_REF and move.new]
    shelves = (session.shelves[leaf] for session, leaf in push_set.shelves)
    made += [shelf.commit for shelf in shelves if shelf.commit != original_of(shelf)]
    tips = [*made, *(theirs.commits - existing(repo.git, theirs.commits))]
    try:
        adopt(scratch, real, tips)
    except SnapError as error:
        if error.code != "damaged":
            raise
        adopt(scratch, real, made)  # the rest only spares sending what is there already
        return {}
    return push_set.grafts


def _failure(remote: Remote, result: Pushed) -> SnapError:
    if not result.refused:
        return SnapError(
            "remote-failed",
            f"the push to {remote.label} failed: {result.cause}",
            "mend that and push again",
        )
    reasons = f"{', '.join(dict.fromkeys(result.refused.values()))}; {result.cause}"
    hint = "if it accepts only branches, share a file instead: git snap push --bundle FILE"
    if re.search(r"(?i)committer|\bauthor\b|e-?mail|git-snap@invalid", reasons):
        hint = "if it wants commits in your name, push again after: git config snap.pushAsUser true"
    refs = ", ".join(list(result.refused)[:10])
    return SnapError("remote-refused", f"{remote.label} refused {refs}: {reasons}", hint)
