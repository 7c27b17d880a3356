"""The report's account of the latest run, and its row for each iteration."""

from collections.abc import Iterator

from gitsnap.compare.judging import Judgement
from gitsnap.compare.runs import Run, changed_since
from gitsnap.compare.standing import covered_scopes
from gitsnap.compare.timeline import iteration_chapter, undone_selectors
from gitsnap.compare.trail import Trail
from gitsnap.compare.verdict import may_have_left_out, stopped_short
from gitsnap.compare.wording import listed
from gitsnap.git.churn import changed_lines
from gitsnap.model.base import duration_text, moment
from gitsnap.model.report import Iteration, TestEvidence
from gitsnap.model.verdict import DOUBTING_CODES
from gitsnap.sessions.redaction import shared_test_name
from gitsnap.sessions.states import SkippedPaths, comparable, stored_state
from gitsnap.store.records import History


def _newly_failing(now: Run, earlier: list[Run]) -> tuple[str, ...]:
    """Return the failing tests that did not fail in the last run that is known to have had them."""
    if not (new := now.result.counts) or not new.failing:
        return ()
    short, unknown, found = set(stopped_short(earlier, now)), set(new.failing), set[str]()
    for run in reversed(earlier):
        if (old := run.result.counts) and old.type == new.type and not run.result.empty:
            unknown -= set(old.failing)
            if run not in short and not may_have_left_out(run, now):
                found |= unknown if old.failing or not old.failed else set()
                break
            found |= unknown.intersection(old.passing)
    return tuple(name for name in new.failing if name in found)


def _fixed(now: Run, before: Run | None) -> tuple[str, ...]:
    """Return the tests that no longer fail. One not named as failing may not have run."""
    new, old = now.result.counts, before.result.counts if before else None
    if new is None or old is None or new.type != old.type or (new.failed and not new.failing):
        return ()
    failing = set(new.failing)
    ran_them_all = new.passed + new.failed >= old.passed + old.failed and not new.aborted
    return tuple(name for name in old.failing if name not in failing) if ran_them_all else ()


def latest_evidence(trail: Trail, judgement: Judgement, *, shareable: bool = False) -> TestEvidence | None:
    if not trail.runs:
        return None
    latest, span = trail.runs[-1], trail.span
    earlier = [*filter(None, [trail.earlier]), *trail.runs[:-1]]
    previous = earlier[-1] if earlier else None
    newly_failing, fixed = _newly_failing(latest, earlier), _fixed(latest, previous)
    flagged = {name for flag in judgement.flags if flag.code in DOUBTING_CODES for name in flag.tests}
    was_rerun = bool(fixed) and previous is not None and bool(covered_scopes(latest, previous))
    changed = changed_since(span.objects, latest, span.new.tree, span.new.detail.skipped)
    shown = shared_test_name if shareable else str
    return TestEvidence(
        run=latest.shared_view if shareable else latest.view,
        current=changed == (),
        changed_since=changed or (),
        newly_failing=tuple(map(shown, newly_failing)),
        fixed=tuple(shown(name) for name in fixed if was_rerun and name not in flagged),
    )


def iteration_rows(trail: Trail, judgement: Judgement) -> Iterator[Iteration]:
    if not trail.iterations:
        return
    ends = {
        at: comparable(stored_state(child, child.header.pre), stored_state(child, child.header.final))
        for at, child in trail.iterations.items()
    }
    trees = {at: (old.tree, new.tree) for at, (old, new) in ends.items()}
    changed: dict[tuple[str, str], list[str]] = {}
    for pair, path, _, _ in changed_lines(trail.span.objects.git, trees.values()):
        changed.setdefault(pair, []).append(path)
    undone = undone_selectors(trail.span.session, trail.iterations)
    for at, child in trail.iterations.items():
        first, last = child.snapshot(child.header.pre), child.snapshot(child.header.final)
        judged, commits, chapter = judgement.rounds[at], last.part(History).commits, iteration_chapter(child)
        skipped = SkippedPaths(ends[at][1].detail.skipped)
        paths = [path for path in changed.get(trees[at], ()) if not skipped.covering(path)]
        elapsed = max(0, last.stamp.time - first.stamp.time)
        yield Iteration(
            session=child.name,
            message=child.header.message,
            started_at=moment(first.stamp.time),
            open=child.header.post is None,
            duration=duration_text(elapsed),
            duration_ms=elapsed,
            file_count=len(paths),
            commit_count=len(commits),
            tests=judged.tests,
            broke_tests=bool(judged.broke_in),
            ref=at,
            label=(chapter and chapter.label_without_prompt) or listed(paths, most=2) or "no change",
            verdict=judged.verdict,
            flags=judged.flags,
            broke_in=judged.broke_in,
            undone=at in undone,
        )
