"""The report of a range of commits, from all the sessions behind them."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cache

from gitsnap.briefs.document import parse
from gitsnap.briefs.finding import FoundBrief
from gitsnap.compare.definitions import may_define_tests
from gitsnap.compare.flags.claims import UNSUPPORTED
from gitsnap.compare.flags.raised import REMOVED
from gitsnap.compare.judging import Judgement, judge_session
from gitsnap.compare.own_pages import own_pages
from gitsnap.compare.runs import Run, children_of, runs_of
from gitsnap.compare.standing import covered_scopes, is_evidence
from gitsnap.compare.timeline import read_timeline
from gitsnap.errors import SnapError
from gitsnap.git.branches import merge_base
from gitsnap.git.history import log, resolve_commit
from gitsnap.git.trees import Difference, TreeView, differences, file_stats
from gitsnap.history.removers import removers
from gitsnap.history.replaying import Replay
from gitsnap.history.why import sessions_behind
from gitsnap.model.changes import FileChange
from gitsnap.model.history import BranchReport, BranchSession
from gitsnap.model.verdict import DOUBTING_CODES, FAILED, Flag
from gitsnap.repo.caller import Caller
from gitsnap.repo.repo import Repo
from gitsnap.sessions.losses import without_advice
from gitsnap.sessions.states import stored_state, uncommitted_inside
from gitsnap.store.catalog import Catalog, load_readable, read_catalog
from gitsnap.store.notes import Notes
from gitsnap.store.records import SnapshotPart
from gitsnap.store.selectors import numbered_iterations, session_called
from gitsnap.store.session import StoredSession
from gitsnap.store.views import commit_text

_STATUS = {"A": "added", "D": "deleted", "R": "renamed"}
_MOST_LATER_SESSIONS = 20


def _commit_named(repo: Repo, name: str) -> str:
    found = resolve_commit(repo.git, name) if repo.in_repository and "\0" not in name else None
    if found is None:
        hint = "try: git snap report main..HEAD"
        if session_called(repo, name):
            hint = "name two sessions or iterations without the dots: git snap report A B"
        raise SnapError("target-not-found", f"{name!r} is not a commit", hint)
    return found


def branch_report(repo: Repo, caller: Caller, base: str, tip: str) -> BranchReport:
    start, end = _commit_named(repo, base), _commit_named(repo, tip)
    commits = log(repo.git, end, f"^{start}")[::-1]
    if not commits:
        raise SnapError("no-commits", f"{tip} has no commit that {base} lacks", "write it as BASE..TIP")
    objects, catalog = repo.shared.objects, read_catalog(repo.shared)
    fork, last = objects.commit(merge_base(repo.git, start, end) or start), objects.commit(end)
    assert fork and last
    notes = Notes(objects)
    makers = {commit: sessions_behind(repo, caller, catalog, notes, commit) for commit in commits}
    names = list(dict.fromkeys(name for found in makers.values() for name in found))
    names += removers(objects, catalog, (fork.tree, last.tree), names)
    outermost = dict.fromkeys(catalog.name_of(catalog.headers[name].parent) or name for name in names)
    sessions = list(filter(None, (load_readable(repo, name) for name in outermost)))
    files = tuple(
        FileChange(**stat._replace(status=_STATUS.get(stat.status, "modified"))._asdict())
        for stat in file_stats(repo.git, fork.tree, last.tree)
    )
    tip_runs = _runs_on(repo, catalog, sessions, last.tree)
    return BranchReport(
        base=base,
        tip=tip,
        commits=tuple(commit_text(commit.oid, commit.subject) for commit in commits),
        unrecorded_commits=tuple(commit_text(c.oid, c.subject) for c in commits if not makers[c]),
        files=files,
        insertions=sum(file.insertions or 0 for file in files),
        deletions=sum(file.deletions or 0 for file in files),
        sessions=tuple(_described(session, names, fork.tree, last.tree, tip_runs) for session in sessions),
        tip_runs=tuple(run.shared_view for run in tip_runs),
    )


def _has_exactly(session: StoredSession, snapshot: str | None, tree: str) -> bool:
    """Return whether a snapshot has a commit's files, pages aside, and nothing uncommitted in a link."""
    objects, state = session.repo.shared.objects, stored_state(session, snapshot)
    if (own := session.snapshot(snapshot).part(SnapshotPart).tree) != tree:
        pages = own_pages(objects, [own], state.detail.untracked)
        if not pages or any(c.old or c.path not in pages for c in differences(objects.git, tree, own)):
            return False
    return not any(uncommitted_inside(objects, state))


def _runs_on(repo: Repo, catalog: Catalog, behind: list[StoredSession], tree: str) -> list[Run]:
    """Return each command's last run on exactly these files: in the sessions `behind`, or in a recent one."""
    recent = [name for name, header in catalog.headers.items() if header.test][:_MOST_LATER_SESSIONS]
    found = (
        *behind,
        *(child for session in behind for child in children_of(session, catalog)),
        *filter(None, (load_readable(repo, name) for name in recent)),
    )
    last = {
        run.scopes: run
        for run in runs_of(*{session.uid: session for session in found}.values())
        if is_evidence(run)
        and not (run.result.untied or run.result.edited_after)
        and (tested := run.session.get("log", run.result.snapshot))
        and run.result.tree in (tree, tested.part(SnapshotPart).tree)
        and _has_exactly(run.session, run.result.snapshot, tree)
    }
    return list(last.values())


def _all_cleared(session: StoredSession, tip_runs: list[Run]) -> bool:
    """Return whether passing runs on the tip cover every run that failed in a session."""
    passing = [run for run in tip_runs if run.result.success]
    runs = runs_of(session, *children_of(session, read_catalog(session.repo.shared))) if passing else ()
    return bool(passing) and not any(
        run.scopes.difference(*(covered_scopes(later, run) for later in passing))
        for run in runs
        if is_evidence(run) and not run.result.success
    )


def _described(
    session: StoredSession, makers: list[str], fork_tree: str, tip_tree: str, tip_runs: list[Run]
) -> BranchSession:
    """Describe a session. Of a loop, only the iterations that are among the `makers` give their briefs."""
    iterations = numbered_iterations(session)
    kept = {number: name for number, name in iterations.items() if name in makers}
    outside = {f"@{number}" for number in iterations if kept and not min(kept) <= number <= max(kept)}
    writers = filter(None, (*(load_readable(session.repo, name) for name in kept.values()), session))
    briefs = [FoundBrief(s, record) for s in writers for record in s.records("briefs", "brief")[-1:]]
    documents = [parse(brief.markdown) for brief in briefs]
    judgement = judge_session(session, shareable=True, tip=tip_tree)
    return BranchSession(
        name=session.name,
        goal=documents[-1].goal if documents else session.header.message,
        verdict=judgement.verdict,
        on_tip=_has_exactly(session, session.header.final, tip_tree),
        flags=tuple(_on_branch(session, judgement, outside, fork_tree, tip_tree, tip_runs))
        if judgement.flags
        else (),
        decided=tuple(dict.fromkeys(choice for document in documents for choice in document.decided)),
        rejected=tuple(dict.fromkeys(choice for document in documents for choice in document.rejected)),
    )


def _breaks_behind(judgement: Judgement, ref: str) -> list[str]:
    """Return the rounds that broke the tests which fail at the end of one, if the first break is known."""
    breaks: list[str] = []
    is_known = True
    for at, judged in judgement.rounds.items():
        if judged.verdict.state != FAILED:
            breaks, is_known = [], True
        elif judged.broke_in:
            breaks += judged.broke_in
        elif not breaks:
            is_known = False
        if at == ref:
            return breaks if is_known else []
    return []


def _on_branch(
    session: StoredSession,
    judgement: Judgement,
    outside: set[str],
    fork_tree: str,
    tip_tree: str,
    tip_runs: list[Run],
) -> Iterator[Flag]:
    """Yield the flags, but for those about a change that the branch lacks, as after a drop or an undo.

    The iterations `outside` came before or after those known to be in it, so their change must show there.
    """
    with read_timeline(session) as (source, chapters), source.scratch() as objects:
        fork, tip = Replay(objects, fork_tree), Replay(objects, tip_tree)
        trees = {chapter.ref: chapter.outer_trees or chapter.trees for chapter in chapters}
        marks = [c.outer_trees or c.trees for c in chapters if c.kind == "checkpoint"]
        iterations = {chapter.ref for chapter in chapters if chapter.kind == "iteration"}
        end = TreeView(objects, session.snapshot(session.header.final).part(SnapshotPart).tree)

        def is_lacking(change: Difference) -> bool:
            return tip.lacks(change) or bool(end.file(change.path) and not tip.file(change.path))

        def is_brought(change: Difference) -> bool:
            reverse = Difference(change.path, change.new, change.old)
            return tip.lacks(reverse) and not fork.lacks(reverse)

        def is_absent(ref: str, enough: Callable[[Iterable[bool]], bool] = all) -> bool:
            return ref in trees and enough(map(is_lacking, differences(objects.git, *trees[ref])))

        def went_with_its_feature(change: Difference) -> bool:
            """Return whether a test file was deleted that came with other work, which the branch lacks."""
            if change.new or fork.file(change.path):
                return False
            for ref, pair in trees.items():
                made = list(differences(objects.git, *pair))
                if any(one.path == change.path and not one.old for one in made):
                    return not all(may_define_tests(one.path) for one in made) and is_absent(ref)
            return False

        all_cleared = cache(lambda: _all_cleared(session, tip_runs))
        doubts, kept_doubts = 0, 0
        for flag in judgement.flags:
            doubts += flag.code in DOUBTING_CODES
            ref = flag.at.partition(".")[0]
            own = trees.get(ref)
            if flag.code == UNSUPPORTED:
                judged = judgement.rounds.get(ref)
                if doubts > kept_doubts == 0 and judged and (reasons := judged.verdict.reasons):
                    others = [reason for reason in reasons if reason not in judged.lost_tests]
                    if not others:
                        continue
                    flag = replace(flag, message=flag.message.replace(reasons[0], others[0]))
                breaks = _breaks_behind(judgement, ref)
                if (breaks and all(map(is_absent, breaks))) or (ref in iterations and is_absent(ref)):
                    continue
                # Only a run can tell that the part which the branch lacks is the one that broke them.
                if any(is_absent(one, any) for one in breaks) and all_cleared():
                    continue
            changes = [c for pair in ([own] if own else marks) for c in differences(objects.git, *pair)]
            concerned = [change for change in changes if change.path in flag.paths] or (
                changes if own else []
            )
            if ref in outside and not any(map(is_brought, concerned)):
                continue
            if flag.code == REMOVED and concerned and all(map(went_with_its_feature, concerned)):
                continue
            if not concerned or not all(map(is_lacking, concerned)):
                kept_doubts += flag.code in DOUBTING_CODES
                message = without_advice(flag.message)
                if flag.code in (*DOUBTING_CODES, UNSUPPORTED) and any(map(is_brought, concerned)):
                    message = message.removeprefix("(undone) ")  # an undo leaves the commits
                yield replace(flag, message=message)
