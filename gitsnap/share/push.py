"""Planning a push, and sending it."""

from __future__ import annotations

import os
import random
import time
from collections.abc import Sequence
from typing import NamedTuple

from gitsnap.errors import SnapError
from gitsnap.git.history import existing
from gitsnap.git.objects import Objects
from gitsnap.git.outgoing import lacking
from gitsnap.git.refs import Move, list_refs, move_refs
from gitsnap.git.transport import Progress, Pushed, Remote, adopt, choose_remote, push, write_bundle
from gitsnap.model.sharing import PushPlan, Transferred
from gitsnap.sessions.backups import share_hook_backups
from gitsnap.sessions.snapshots import checkpoint
from gitsnap.sessions.views import commit_text
from gitsnap.share.gate import Contents, findings, refusal
from gitsnap.share.parcel import Destination, Parcel, names_for, pack_deletions, pack_sessions, survey
from gitsnap.share.secrets import Match, scan
from gitsnap.store.catalog import load_readable, read_catalog
from gitsnap.store.lookup import named_session
from gitsnap.store.names import NOTES_REF, SHELVES, checked_name
from gitsnap.store.notes import Notes
from gitsnap.store.session import StoredSession, is_own
from gitsnap.store.workspace import Workspace

# Everyone's push moves the one notes ref, so of several at once only one wins each round.
_ATTEMPTS = 40
_LOST_RACE = (
    "stale info",
    "cannot lock ref",
    "failed to update ref",
    "incorrect old value",
    "but expected",
    "already exists",
)


class Request(NamedTuple):
    remote: str | None
    bundle: str | None
    briefs_only: bool
    backups: bool
    delete: bool
    allow: Sequence[str]
    on_progress: Progress = None


def own_sessions(workspace: Workspace) -> list[str]:
    return [
        name for name, header in read_catalog(workspace.shared).headers.items() if is_own(workspace, header)
    ]


def require_repository(workspace: Workspace) -> None:
    if not workspace.place.in_repository:
        raise SnapError(
            "no-repository", "sessions are shared through git, and this is no repository", "run it in a clone"
        )


def plan_push(workspace: Workspace, names: Sequence[str], request: Request) -> PushPlan:
    require_repository(workspace)
    if request.bundle is not None and (request.remote is not None or request.delete):
        raise SnapError("bad-usage", "a bundle goes with neither a remote nor --delete", "choose one")
    shipment = _Shipment(workspace, list(dict.fromkeys(map(checked_name, names))), request)
    for name in () if request.delete or request.briefs_only else names:
        session = named_session(workspace, name)
        if session.here and session.header.ended is None:
            session = checkpoint(session).session
        if request.backups and session.own:
            share_hook_backups(session)
    with workspace.shared.objects.scratch() as scratch:
        return shipment.plan(workspace, scratch)[0]


class _Shipment:
    def __init__(self, workspace: Workspace, names: list[str], request: Request) -> None:
        self._names = names
        self._request = request
        self._scanned: dict[str, list[Match]] = {}
        self._planned: object = None
        if request.bundle is None:
            configured = workspace.settings.text("snap.remote")
            self._remote = choose_remote(
                workspace.git, workspace.place.folder, request.remote, configured, pushing=True
            )
        else:
            path = workspace.absolute(request.bundle)
            self._remote = Remote(path, path, is_named=False)

    def _pack(self, workspace: Workspace, scratch: Objects) -> tuple[Parcel, Destination]:
        request = self._request
        load = load_readable if request.delete else named_session
        local: dict[str, StoredSession] = {name: s for name in self._names if (s := load(workspace, name))}
        if request.bundle is None:
            names = {*self._names, *(name for session in local.values() for name in names_for(session))}
            theirs = survey(scratch, self._remote, names, request.on_progress)
        elif os.path.lexists(self._remote.address):
            raise SnapError("file-exists", f"{request.bundle} exists", "remove it, or choose another name")
        else:  # whoever reads the bundle is taken to have what our remotes have
            theirs = Destination(
                {}, None, existing(workspace.git, list_refs(workspace.git, "refs/remotes").values())
            )
        if request.delete:
            parcel = pack_deletions(scratch, self._names, local, theirs)
            intent: object = parcel.moves
        else:
            leaves = (
                ["briefs"]
                if request.briefs_only
                else [s for s in SHELVES if request.backups or s != "backups"]
            )
            parcel = pack_sessions(scratch, list(local.values()), leaves, theirs)
            intent = [
                shelf.commit for s in local.values() for leaf, shelf in s.shelves.items() if leaf in leaves
            ]
        if self._planned not in (None, intent):
            raise SnapError(
                "stale-plan", "a session changed after the plan was made; nothing was sent", "plan again"
            )
        self._planned = intent
        for transfer in parcel.transfers:
            if transfer.status == "diverged":
                raise SnapError(
                    "diverged",
                    f"{self._remote.label} has a diverged copy of session {transfer.session!r}",
                    "to replace that copy, remove it first with: git snap push --delete",
                )
        return parcel, theirs

    def plan(self, workspace: Workspace, scratch: Objects) -> tuple[PushPlan, Parcel, Destination]:
        parcel, theirs = self._pack(workspace, scratch)
        found = lacking(scratch.git, [move.new for move in parcel.moves if move.new], parcel.known)
        contents = Contents(found)
        for session, leaf in parcel.shelves:
            contents.add_shelf(session, leaf)
        contents.add_files(scratch)
        allowed = [*self._request.allow, *workspace.settings.allowed_findings]
        commits = [oid for oid in found.commits if oid not in contents.ours]
        messages = (item.data.partition(b"\n\n")[2] if item else b"" for item in scratch.reader.read(commits))
        subjects = [message.partition(b"\n")[0].decode(errors="replace") for message in messages]
        plan = PushPlan(
            remote=self._remote.label,
            sessions=tuple(parcel.transfers),
            backups=tuple(sorted(contents.backups)),
            untracked=tuple(sorted(contents.untracked)),
            commits=tuple(
                commit_text(oid, "(withheld)" if scan([s.encode()]) else s)
                for oid, s in zip(commits, subjects, strict=True)
            ),
            size_bytes=found.size,
            findings=findings(scratch, found, contents, allowed, self._scanned),
            _place=workspace.place,
            _apply=self._send,
        )
        return plan, parcel, theirs

    def _send(self, workspace: Workspace) -> Transferred:
        if self._request.bundle is not None:
            with workspace.lock, workspace.shared.objects.scratch() as scratch:  # git bundles refs by name
                plan, parcel, theirs = self._cleared(workspace, scratch)
                if not parcel.moves:
                    raise SnapError(
                        "nothing-to-send", "there is nothing to put in a bundle", "see: git snap list"
                    )
                write_bundle(
                    workspace.git, self._remote.address, [move.ref for move in parcel.moves], theirs.commits
                )
            return Transferred(remote=plan.remote, ok=True, sessions=plan.sessions)
        with workspace.shared.objects.scratch() as scratch:
            for attempt in range(_ATTEMPTS):
                plan, parcel, theirs = self._cleared(workspace, scratch)
                result = self._push(workspace, scratch, parcel, theirs)
                if result.ok:
                    return Transferred(remote=plan.remote, ok=True, sessions=plan.sessions)
                said = " ".join((*result.refused.values(), result.cause))
                if not any(sign in said for sign in _LOST_RACE):
                    break
                time.sleep(random.uniform(0, min(2.0, 0.1 * (attempt + 1))))
        if not result.refused:
            raise SnapError(
                "remote-failed",
                f"the push to {plan.remote} failed: {result.cause}",
                "nothing was changed there",
            )
        raise SnapError(
            "remote-refused",
            f"{plan.remote} refused {', '.join(list(result.refused)[:10])}: {result.cause or said}",
            "if it accepts only branches, share a file instead: git snap push --bundle FILE",
        )

    def _cleared(self, workspace: Workspace, scratch: Objects) -> tuple[PushPlan, Parcel, Destination]:
        plan, parcel, theirs = self.plan(workspace, scratch)
        if plan.findings:
            raise refusal(plan.findings)
        return plan, parcel, theirs

    def _push(self, workspace: Workspace, scratch: Objects, parcel: Parcel, theirs: Destination) -> Pushed:
        moves, grafts = list(parcel.moves), dict(parcel.grafts)
        notes = Notes(scratch, theirs.notes).edited(parcel.notes)
        if notes != theirs.notes:
            moves.append(Move(NOTES_REF, theirs.notes, notes))
            if notes:
                # A fetch refspec for notes makes git point a local ref at this commit, so it has to last.
                adopt(scratch, workspace.shared.objects, [notes], loose=True)
                grafts[notes] = (theirs.notes,) if theirs.notes else ()
        if not moves:
            return Pushed(ok=True, refused={}, cause="")
        before = list_refs(workspace.git, NOTES_REF).get(NOTES_REF)
        result = push(scratch, self._remote, moves, grafts, self._request.on_progress)
        if before not in (None, notes) and list_refs(workspace.git, NOTES_REF).get(NOTES_REF) == notes:
            with workspace.lock:  # that refspec has replaced our notes with the remote's
                undo = [Move(NOTES_REF, notes, before)]
                move_refs(workspace.git, workspace.shared.path, undo, lock=workspace.lock.descriptor)
        return result
