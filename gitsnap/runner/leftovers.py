"""Posting the iterations that a loop left open."""

from gitsnap.capture.scanner import Scanner
from gitsnap.compare.runs import children_of
from gitsnap.git.objects import GITLINK
from gitsnap.sessions.closing import post
from gitsnap.sessions.states import differing_paths, stored_state
from gitsnap.store.catalog import read_catalog
from gitsnap.store.records import Detail, History, OperationPart, SnapshotPart
from gitsnap.store.session import StoredSession
from gitsnap.store.steps import store_steps
from gitsnap.store.turns import open_turn
from gitsnap.store.write import writing


def post_open_iterations(run: StoredSession, scanner: Scanner) -> None:
    """Post each open iteration: where the next one began, so that it is given none of that one's work."""
    children = [child for child in children_of(run, read_catalog(run.repo.shared)) if child.here]
    for child in children:
        if child.header.ended is None:
            later = (other for other in children if other is not child)
            successor = next((other for other in later if other.header.created >= child.header.updated), None)
            if successor:
                _post_at_start_of(child, successor)
            else:
                post(child, scanner)


def _post_at_start_of(session: StoredSession, successor: StoredSession) -> None:
    start = successor.snapshot(successor.header.pre)
    snapshot, detail = start.part(SnapshotPart)._replace(message=""), start.part(Detail)
    with session.repo.tree_lock, writing(session) as write:
        history = write.session.snapshot(write.header.snapshot).part(History)
        stamp, log = write.stamp("post", time=start.stamp.time), write.shelf("log")
        write.add("log", stamp, snapshot, detail, history)
        raw = [exact.raw for exact in detail.exact if exact.raw]
        log.keep_blobs(stamp.id, [*raw, *(stage.oid for stage in detail.conflicts if stage.mode != GITLINK)])
        log.parents.append(snapshot.commit)
        write.annex(stamp, successor.annex(start.id))
        write.update(snapshot=stamp.id, post=stamp.id, ended=stamp.time)
        write.point("post", snapshot.commit)
        if turn := open_turn(write.session):
            operation = turn.part(OperationPart)
            ends = stored_state(write.session, operation.before), stored_state(successor, start.id)
            paths = tuple(sorted(differing_paths(session.repo.git, *ends)))
            weighed = turn.stamp._replace(weight=store_steps(write, turn.stamp))
            write.add("log", weighed, operation._replace(after=stamp.id, paths=paths))
