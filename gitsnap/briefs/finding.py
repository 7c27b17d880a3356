"""Finding briefs across sessions."""

from typing import NamedTuple

from gitsnap.errors import SnapError
from gitsnap.git.history import current_branch
from gitsnap.repo import state_files
from gitsnap.repo.repo import Repo
from gitsnap.sessions.crashes import still_runs
from gitsnap.sessions.states import State, comparable, stored_state
from gitsnap.store.catalog import Catalog, load_readable, read_catalog
from gitsnap.store.names import now_ms
from gitsnap.store.records import BriefPart
from gitsnap.store.session import StoredSession, is_here, is_own
from gitsnap.store.shelf import StoredRecord


class FoundBrief(NamedTuple):
    session: StoredSession
    record: StoredRecord

    @property
    def brief(self) -> BriefPart:
        return self.record.part(BriefPart)

    @property
    def is_fetched(self) -> bool:
        return not self.session.own or self.brief.fetched

    @property
    def markdown(self) -> str:
        return self.record.content("md").decode(errors="replace")

    def trees_up_to(self, later: State) -> tuple[str, str]:
        """Return its tree and a later state's, with the files of inner repositories if both have those."""
        brief = self.brief
        if later.inner and not brief.carried and self.session.get("log", brief.snapshot):
            old, new = comparable(stored_state(self.session, brief.snapshot), later)
            return old.tree, new.tree
        return brief.tree, later.without_inner().tree


def brief_catalog(repo: Repo) -> Catalog:
    return read_catalog(repo.shared, "briefs")


def highest_number(repo: Repo, catalog: Catalog) -> int:
    """Return the highest brief number used, even if purged. A fetched brief cannot exhaust the numbers."""
    last = repo.state(state_files.LAST_BRIEF_NUMBER).text()
    numbers = [header.brief_number for header in catalog.headers.values() if header.brief_number < 10**9]
    return max([int(last) if last.isdigit() else 0, *numbers])


def remember_number(repo: Repo, number: int) -> None:
    repo.state(state_files.LAST_BRIEF_NUMBER).write(str(number))


def content_id(record: StoredRecord) -> str:
    return record.oid_of("md")


def _load(repo: Repo, name: str, record_id: str | None) -> FoundBrief | None:
    session = load_readable(repo, name)
    record = session.get("briefs", record_id) if session else None
    return FoundBrief(session, record) if session and record else None


def own_brief(session: StoredSession | None) -> FoundBrief | None:
    """Return the session's newest brief, if it has one."""
    shelf = session.shelves.get("briefs") if session else None
    record = shelf.get(shelf.header.brief) if shelf else None
    return FoundBrief(session, record) if session and record else None


def _adopted(repo: Repo, newest_here: int) -> FoundBrief | None:
    """Return the brief that the last `resume` brought, unless one was written here since."""
    adopted = repo.state(state_files.ADOPTED_BRIEF).text().split(" ")
    if len(adopted) != 4 or not adopted[0].isdigit() or newest_here > int(adopted[0]):
        return None
    found = _load(repo, adopted[1], adopted[2])
    return found if found and content_id(found.record) == adopted[3] else None


def newest_brief(
    repo: Repo, catalog: Catalog, *, fetched: bool = True, other_work: bool = True
) -> FoundBrief | None:
    """Return this work tree's newest brief, else this branch's, else one of `other_work`."""
    ranked = [(name, header) for name, header in catalog.headers.items() if header.brief]
    if not ranked:
        return None
    ranked.sort(key=lambda item: (item[1].brief_number, item[1].brief_time), reverse=True)  # clocks can err
    here = [item for item in ranked if is_here(repo, item[1])]
    if adopted := _adopted(repo, here[0][1].brief_number if here else 0):
        return adopted
    branch = None if here else current_branch(repo.git)
    on_branch = [item for item in ranked if branch and item[1].brief_branch == branch]
    for name, header in (*here, *on_branch, *(ranked if other_work else ())):
        if (fetched or is_own(repo, header)) and (found := _load(repo, name, header.brief)):
            return found
    return None


def brief_to_supersede(repo: Repo, catalog: Catalog, session: StoredSession | None) -> FoundBrief | None:
    """Return the newest brief of the line of work that a session is in."""
    if own := own_brief(session):
        return own
    began = session.header.created if session else now_ms()
    # What another agent wrote meanwhile, and is still working on, is a line of its own.
    earlier = {
        name: header
        for name, header in catalog.headers.items()
        if header.brief_time <= began or not header.agent or not _still_runs(repo, name)
    }
    return newest_brief(repo, Catalog(earlier, {}), other_work=False)


def _still_runs(repo: Repo, name: str) -> bool:
    session = load_readable(repo, name)
    return session is not None and still_runs(repo, session.header)


def all_briefs(repo: Repo) -> list[FoundBrief]:
    """List the briefs of every readable session, oldest first. A carried one is listed once."""
    sessions = filter(None, (load_readable(repo, name) for name in brief_catalog(repo).headers))
    found = [
        FoundBrief(session, record) for session in sessions for record in session.records("briefs", "brief")
    ]
    originals = [item for item in found if not item.brief.carried]
    known = {item.record.id for item in originals}
    copies = {item.record.id: item for item in found if item.record.id not in known}
    return sorted(
        [*originals, *copies.values()], key=lambda item: (item.brief.number, item.record.stamp.time)
    )


def find_brief(repo: Repo, wanted: str) -> FoundBrief:
    """Find a brief by its number, its id or the id's ending."""
    briefs = all_briefs(repo)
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
