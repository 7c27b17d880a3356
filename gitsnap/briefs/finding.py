"""Finding briefs across sessions."""

from typing import NamedTuple

from gitsnap.errors import SnapError
from gitsnap.git.history import current_branch
from gitsnap.repo import state_files
from gitsnap.repo.repo import Repo
from gitsnap.store.catalog import Catalog, load_readable, read_catalog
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
    def markdown(self) -> str:
        return self.record.content("md").decode(errors="replace")


def brief_catalog(repo: Repo) -> Catalog:
    return read_catalog(repo.shared, "briefs")


def highest_number(repo: Repo, catalog: Catalog) -> int:
    """Return the highest brief number used, even if purged. A fetched brief cannot exhaust the numbers."""
    last = repo.state(state_files.LAST_BRIEF_NUMBER).text()
    numbers = [header.brief_number for header in catalog.headers.values() if header.brief_number < 10**9]
    return max([int(last) if last.isdigit() else 0, *numbers])


def remember_number(repo: Repo, number: int) -> None:
    repo.state(state_files.LAST_BRIEF_NUMBER).write(str(number))


def adopt_brief(session: StoredSession) -> None:
    """Make a resumed session's present brief this work tree's newest. One fetched later does not count."""
    repo, shelf = session.repo, session.shelves.get("briefs")
    if shelf and shelf.header.brief and (record := shelf.get(shelf.header.brief)):
        rank = highest_number(repo, brief_catalog(repo))
        repo.state(state_files.ADOPTED_BRIEF).write(
            f"{rank} {session.name} {record.id} {_content_id(record)}"
        )


def _content_id(record: StoredRecord) -> str:
    return record.shelf.listing.get(f"{record.id}.md".encode(), (0, b""))[1].decode()


def _load(repo: Repo, name: str, record_id: str | None) -> FoundBrief | None:
    session = load_readable(repo, name)
    record = session.get("briefs", record_id) if session else None
    return FoundBrief(session, record) if session and record else None


def newest_brief(repo: Repo, catalog: Catalog, *, fetched: bool = True) -> FoundBrief | None:
    """Return this work tree's newest brief, else this branch's, else any. Go by number: clocks can err."""
    headers = {name: header for name, header in catalog.headers.items() if header.brief}
    if not headers:
        return None
    token = repo.token(state_files.TREE_TOKEN)
    ranked = sorted(
        headers.items(), key=lambda item: (item[1].brief_number, item[1].brief_time), reverse=True
    )
    here = next((item for item in ranked if item[1].worktree == token and is_here(repo, item[1])), None)
    adopted = repo.state(state_files.ADOPTED_BRIEF).text().split(" ")
    if (
        len(adopted) == 4
        and adopted[0].isdigit()
        and (here is None or here[1].brief_number <= int(adopted[0]))
    ):
        found = _load(repo, adopted[1], adopted[2])
        if found and _content_id(found.record) == adopted[3]:
            return found
    if here is None:
        branch = current_branch(repo.git)
        ranked.sort(key=lambda item: item[1].brief_branch != branch)
    for name, header in [here, *ranked] if here else ranked:
        if (fetched or is_own(repo, header)) and (found := _load(repo, name, header.brief)):
            return found
    return None


def all_briefs(repo: Repo) -> list[FoundBrief]:
    """List the briefs of every readable session, oldest first."""
    sessions = filter(None, (load_readable(repo, name) for name in brief_catalog(repo).headers))
    found = [
        FoundBrief(session, record) for session in sessions for record in session.records("briefs", "brief")
    ]
    return sorted(found, key=lambda item: (item.brief.number, item.record.stamp.time))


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
