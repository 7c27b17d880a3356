"""The report: two states of the work tree, compared."""

from collections.abc import Collection

from gitsnap.compare.evidence import iteration_rows, latest_evidence
from gitsnap.compare.judging import judge_in_context, trail_of
from gitsnap.compare.spans import Span, as_part_of_loop, session_span, without_rebased
from gitsnap.git.history import log
from gitsnap.git.nesting import root_of
from gitsnap.git.rules import ignored_in_tree
from gitsnap.git.trees import FileStat, TreeView, file_stats, patches
from gitsnap.model.base import duration_text, moment
from gitsnap.model.changes import FileChange, Rename
from gitsnap.model.report import HeadMove, Report
from gitsnap.model.verdict import DOUBTFUL, NONE, PASSED, STALE, Verdict
from gitsnap.policy import is_safe_path
from gitsnap.sessions.crashes import died_before
from gitsnap.sessions.states import Baseline, SkippedPaths, inner_moves, untouched_skips, with_changed_skips
from gitsnap.store.catalog import Catalog, last_moment, load_readable, read_catalog
from gitsnap.store.inner_work import InnerWork, sent_work
from gitsnap.store.kinds import OPERATION_KINDS
from gitsnap.store.records import Digest, Findings, Skip
from gitsnap.store.session import StoredSession
from gitsnap.store.views import UNKNOWN, branch_text, commit_text, skipped_view

_STATUS = {"A": "added", "D": "deleted", "R": "renamed"}
_PATCH_BYTES_A_FILE = 64 << 10
_PATCH_BYTES_IN_ALL = 4 << 20


def session_report(session: StoredSession, *, with_patches: bool = False) -> Report:
    with session_span(session) as span:
        return build_report(span, with_patches=with_patches)


def _in_order(span: Span) -> tuple[Baseline, tuple[Skip, ...]]:
    """Return the earlier end of a span, and what the later one skipped."""
    earlier, later = sorted((span.old, span.new), key=lambda state: state.time)
    return earlier.baseline, later.detail.skipped


def _sent_inner_work(span: Span) -> InnerWork:
    """Return what `push --recurse-submodules` told of the inner repositories, if this is a whole session."""
    came_with_it = span.whole and span.new.id and not span.new.inner
    return sent_work(span.session.snapshot(span.new.id)) if came_with_it else InnerWork()


def file_changes(span: Span, *, with_patches: bool = False) -> tuple[FileChange, ...]:
    """Return the changed files. One that is absent or stale only for being skipped is no change."""
    git, old, new = span.objects.git, span.old, span.new
    stats = file_stats(git, old.tree, new.tree)
    texts: list[str] = []
    if with_patches and stats:
        room = _PATCH_BYTES_IN_ALL
        for text in patches(git, old.tree, new.tree, most_per_file=_PATCH_BYTES_A_FILE):
            texts.append(text)
            if (room := room - len(text)) < 0:
                break
    old_skips, new_skips = SkippedPaths(old.detail.skipped), SkippedPaths(new.detail.skipped)
    untouched = untouched_skips(span.session, span.objects, *_in_order(span), (stat.path for stat in stats))
    changes = []
    for position, stat in enumerate(stats):
        patch = texts[position] if position < len(texts) else None
        if stat.old_path and new_skips.covering(stat.old_path):
            stat, patch = FileStat("A", stat.path, None, None, None), None
        if new_skips.covering(stat.path) or stat.path in untouched:
            continue
        if skip := old_skips.covering(stat.path):
            if skip.path != stat.path:
                continue
            stat, patch = FileStat("D" if stat.status == "D" else "M", stat.path, None, None, None), None
        changes.append(
            FileChange(
                path=stat.path,
                status=_STATUS.get(stat.status, "modified"),
                old_path=stat.old_path,
                insertions=stat.insertions,
                deletions=stat.deletions,
                diff=patch,
            )
        )
    if inner := _sent_inner_work(span).changes:
        changes += [
            FileChange(
                **change._replace(status=_STATUS.get(change.status, "modified"))._asdict(), old_path=None
            )
            for change in inner
        ]
        changes.sort(key=lambda change: change.path)
    return tuple(changes)


def now_ignored(span: Span, changed: Collection[str]) -> set[str]:
    """Return the untracked files that a new ignore rule took out of the snapshot. They may still exist."""
    if not any(path.rpartition("/")[2] == ".gitignore" for path in changed):
        return set()
    view = TreeView(span.objects, span.new.tree)
    untracked, left = (
        set(span.old.detail.untracked),
        {i.path for i in span.old.inner} - {i.path for i in span.new.inner},
    )
    gone = {path for path in changed if (path in untracked or root_of(path, left)) and not view.file(path)}
    return ignored_in_tree(span.objects, view, set(filter(is_safe_path, gone)))


def _digest_changes(old: tuple[Digest, ...], new: tuple[Digest, ...]) -> list[tuple[str, ...]]:
    """Return the paths that were created, those updated, and those deleted."""
    before, after = ({f.path: f.sha256 or (f.size, f.mtime) for f in files} for files in (old, new))
    updated = {path for path in before.keys() & after.keys() if before[path] != after[path]}
    created, deleted = after.keys() - before.keys(), before.keys() - after.keys()
    return [tuple(sorted(paths)) for paths in (created, updated, deleted)]


def _head_move(span: Span) -> HeadMove | None:
    old, new = span.old, span.new
    if (old.head, old.branch) == (new.head, new.branch):
        return None
    by_own_commits = False
    if old.branch == new.branch and new.head and span.commits:
        own = {commit.oid for commit in span.commits}
        sides = f"{old.head}...{new.head}" if old.head else new.head
        by_own_commits = all(c.oid in own for c in log(span.objects.git, sides, most=len(own) + 1))
    return HeadMove(
        from_branch=branch_text(old.branch, old.head),
        from_commit=old.head or UNKNOWN,
        to_branch=branch_text(new.branch, new.head),
        to_commit=new.head or UNKNOWN,
        by_own_commits=by_own_commits,
    )


def _overlapping(span: Span, catalog: Catalog) -> tuple[str, ...]:
    own = span.session.header
    parents = {header.uid: header.parent for header in catalog.headers.values()}

    def lineage(uid: str | None) -> set[str]:
        found: set[str] = set()
        while uid and uid not in found:
            found.add(uid)
            uid = parents.get(uid)
        return found

    def recorded_since(name: str, time: int) -> bool:
        """Return whether a session recorded more since then than a post, which only tidies it away."""
        other = load_readable(span.session.repo, name)
        records = other.records("log", "checkpoint", "test", *OPERATION_KINDS) if other else ()
        return any(record.stamp.time > time for record in records)

    return tuple(
        name
        for name, other in reversed(catalog.headers.items())
        if other.worktree == own.worktree
        and other.created < span.new.time
        and last_moment(other) > span.old.time
        and (other.opened_by != "test" or recorded_since(name, span.old.time))
        and other.uid not in lineage(own.uid)
        and own.uid not in lineage(other.uid)
        and not died_before(span.session.repo, name, other, span.old.time)
    )


def build_report(span: Span, *, with_patches: bool = False, shareable: bool = False) -> Report:
    session, old, new = span.session, span.old, span.new
    catalog = read_catalog(session.repo.shared)
    files = file_changes(span, with_patches=with_patches)
    hidden = now_ignored(span, [file.path for file in files])
    files = tuple(file for file in files if file.path not in hidden)
    span = without_rebased(as_part_of_loop(span, catalog))
    trail = trail_of(span, catalog)
    judgement = judge_in_context(trail, catalog, shareable=shareable)
    tests = latest_evidence(trail, judgement, shareable=shareable)
    findings = session.snapshot(new.id).part(Findings) if new.id else Findings()
    created, updated, deleted = _digest_changes(old.detail.artifacts, new.detail.artifacts)
    key_files = _digest_changes(old.detail.key_files, new.detail.key_files)
    skipped = {skip.path: skip for skip in (*old.detail.skipped, *new.detail.skipped)}
    skipped.update((path, Skip(path, "now ignored")) for path in hidden)
    inner = _sent_inner_work(span)
    told = {f"{path}/" for path in inner.told}
    skipped = {path: skip for path, skip in skipped.items() if path not in told}
    skipped.update((skip.path, skip) for skip in inner.skipped)
    warnings = (
        *old.detail.warnings,
        *new.detail.warnings,
        *findings.result_warnings,
        *inner_moves(old, new),
    )
    elapsed = abs(new.time - old.time)
    verdict = judgement.verdict
    later = session_report(span.retested_in).verdict.state if span.retested_in else NONE
    if span.retested_in and later != NONE:
        warnings = (f"tests ran since, in session {span.retested_in.name}: {later}", *warnings)
        if verdict.state == PASSED != later:
            verdict = Verdict(state=DOUBTFUL, reasons=(f"a later run's verdict is {later}",))
    if span.restored_since:
        warnings = ("this is the session as it ended, before an undo or a rewind", *warnings)
        if verdict.state == PASSED != later:
            verdict = Verdict(state=STALE, reasons=("files were taken back since",))

    def paths(status: str) -> tuple[str, ...]:
        return tuple(file.path for file in files if file.status == status)

    return Report(
        session=span.session.name,
        message=span.session.header.message,
        open=span.whole and session.header.post is None,
        started_at=moment(old.time),
        ended_at=moment(new.time),
        duration=duration_text(elapsed),
        duration_ms=elapsed,
        files_added=paths("added"),
        files_modified=paths("modified"),
        files_deleted=paths("deleted"),
        files_renamed=tuple(
            Rename(old_path=file.old_path, path=file.path) for file in files if file.old_path
        ),
        files=files,
        insertions=sum(file.insertions or 0 for file in files),
        deletions=sum(file.deletions or 0 for file in files),
        key_files_changed=tuple(sorted(path for group in key_files for path in group)),
        skipped=tuple(skipped_view(skipped[path]) for path in sorted(skipped)),
        skipped_changed=tuple(sorted(with_changed_skips(session, span.objects, *_in_order(span)) - told)),
        aiwg_artifacts_created=created,
        aiwg_artifacts_updated=updated,
        aiwg_artifacts_deleted=deleted,
        commit_count=len(span.commits),
        commits=tuple(commit_text(commit.oid, commit.subject) for commit in span.commits),
        head_move=_head_move(span),
        has_tests=tests is not None,
        test_summary=tests.run.summary if tests else None,
        test_evidence=tests,
        coverage=findings.coverage,
        iterations=tuple(iteration_rows(trail, judgement)),
        overlapping_sessions=_overlapping(span, catalog),
        warnings=tuple(dict.fromkeys((*warnings, *session.repo.take_warnings()))),
        verdict=verdict,
        flags=judgement.flags,
        selection=span.selection,
    )
