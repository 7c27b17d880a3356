"""Finding briefs across sessions."""

from __future__ import annotations

from typing import NamedTuple

from gitsnap.errors import SnapError
from gitsnap.git.history import current_branch
from gitsnap.store.catalog import Catalog, load_readable, read_catalog
from gitsnap.store.records import Brief
from gitsnap.store.session import StoredSession, is_here, is_own
from gitsnap.store.shelf import Stored
from gitsnap.store.workspace import Workspace

_ADOPTED = "adopted-brief"
_LAST_NUMBER = "last-brief"


class Found(NamedTuple):
    session: StoredSession
    record: Stored

    @property
    def brief(self) -> Brief:
        return self.record.part(Brief)

    @property
    def markdown(self) -> str:
        return self.record.content("md").decode(errors="replace")


def brief_catalog(workspace: Workspace) -> Catalog:
    return read_catalog(workspace.shared, "briefs")


def highest_number(workspace: Workspace, catalog: Catalog) -> int:
    """The numbers of purged briefs are not given out again. A fetched one cannot exhaust them."""
    last = workspace.clone_state.text(_LAST_NUMBER)
    numbers = [header.brief_number for header in catalog.headers.values() if header.brief_number < 10**9]
    return max([int(last) if last.isdigit() else 0, *numbers])


def remember_number(workspace: Workspace, number: int) -> None:
    workspace.clone_state.write(_LAST_NUMBER, str(number))


def adopt_brief(session: StoredSession) -> None:
    """After `resume`, its present brief counts as this work tree's newest. One fetched later does not."""
    workspace, shelf = session.workspace, session.shelves.get("briefs")
    if shelf and shelf.header.brief and (record := shelf.get(shelf.header.brief)):
        rank = highest_number(workspace, brief_catalog(workspace))
        workspace.tree_state.write(_ADOPTED, f"{rank} {session.name} {record.id} {_content_id(record)}")


def _content_id(record: Stored) -> str:
    return record.shelf.listing.get(f"{record.id}.md".encode(), (0, b""))[1].decode()


def _load(workspace: Workspace, name: str, record_id: str | None) -> Found | None:
    session = load_readable(workspace, name)
    record = session.get("briefs", record_id) if session else None
    return Found(session, record) if session and record else None


def newest_brief(workspace: Workspace, catalog: Catalog, *, fetched: bool = True) -> Found | None:
    """This work tree's, else this branch's, else any. Numbers order them, since clocks can be wrong."""
    headers = {name: header for name, header in catalog.headers.items() if header.brief}
    if not headers:
        return None
    token = workspace.tree_state.token("worktree")
    ranked = sorted(
        headers.items(), key=lambda item: (item[1].brief_number, item[1].brief_time), reverse=True
    )
    here = next((item for item in ranked if item[1].worktree == token and is_here(workspace, item[1])), None)
    adopted = workspace.tree_state.text(_ADOPTED).split(" ")
    if (
        len(adopted) == 4
        and adopted[0].isdigit()
        and (here is None or here[1].brief_number <= int(adopted[0]))
    ):
        found = _load(workspace, adopted[1], adopted[2])
        if found and _content_id(found.record) == adopted[3]:
            return found
    if here is None:
        branch = current_branch(workspace.git)
        ranked.sort(key=lambda item: item[1].brief_branch != branch)
    for name, header in [here, *ranked] if here else ranked:
        if (fetched or is_own(workspace, header)) and (found := _load(workspace, name, header.brief)):
            return found
    return None


def all_briefs(workspace: Workspace) -> list[Found]:
    """Oldest first."""
    sessions = filter(None, (load_readable(workspace, name) for name in brief_catalog(workspace).headers))
    found = [Found(session, record) for session in sessions for record in session.records("briefs", "brief")]
    return sorted(found, key=lambda item: (item.brief.number, item.record.stamp.time))


def find_brief(workspace: Workspace, wanted: str) -> Found:
    """By number, or by id or its ending."""
    briefs = all_briefs(workspace)
    ending = wanted.rpartition("/")[2]
    matches = [item for item in briefs if str(item.brief.number) == wanted.lstrip("#")]
    matches = matches or [item for item in briefs if len(ending) >= 4 and item.record.id.endswith(ending)]
    if len(matches) > 1:
        ids = ", ".join(f"{item.record.id} ({item.session.name})" for item in matches)
        raise SnapError("ambiguous-brief", f"several briefs fit {wanted}: {ids}", "name one by its id")
    if not matches:
        raise SnapError(
            "brief-not-found", f"there is no brief {wanted}", "see them with: git snap brief --list"
        )
    return matches[0]
