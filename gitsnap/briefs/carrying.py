"""Taking a session's brief along when it is resumed."""

from gitsnap.briefs.finding import brief_catalog, content_id, highest_number, own_brief
from gitsnap.repo import state_files
from gitsnap.store.notes import brief_line
from gitsnap.store.session import StoredSession
from gitsnap.store.write import writing


def carry_brief(source: StoredSession, resumed: StoredSession) -> None:
    """Make the source's present brief this work tree's newest. One fetched later does not count.

    The new session gets a copy under the same id and number, so that a push of it alone has the brief too.
    """
    repo, found = source.repo, own_brief(source)
    if found is None:
        return
    record = found.record
    with writing(resumed) as write:
        rank = highest_number(repo, brief_catalog(repo))
        snapshot = write.header.snapshot or found.brief.snapshot
        brief = found.brief._replace(snapshot=snapshot, carried=True, fetched=found.is_fetched)
        stamp = write.stamp("brief")._replace(id=record.id, time=record.stamp.time)
        write.add("briefs", stamp, brief).put(f"{stamp.id}.md", record.content("md"))
        write.update(
            brief=stamp.id, brief_number=brief.number, brief_time=stamp.time, brief_branch=brief.branch
        )
        if brief.head:
            line = brief_line(resumed.name, resumed.uid, stamp.id, brief)
            write.notes.setdefault(brief.head, {}).update([line])
    repo.state(state_files.ADOPTED_BRIEF).write(f"{rank} {source.name} {record.id} {content_id(record)}")
