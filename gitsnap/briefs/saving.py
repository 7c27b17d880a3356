"""The pause before a brief is stored, and storing it."""

import hashlib
import os
import re
import time

from gitsnap.briefs.compose import compose, template, without_recorded
from gitsnap.briefs.document import decode, parse, parse_draft
from gitsnap.briefs.finding import (
    FoundBrief,
    brief_catalog,
    brief_to_supersede,
    highest_number,
    remember_number,
)
from gitsnap.briefs.readback import read_back
from gitsnap.capture.capture import Capture
from gitsnap.capture.scanner import Scanner
from gitsnap.compare.judging import judge_session, with_earlier_doubts
from gitsnap.compare.report import file_changes
from gitsnap.compare.runs import Run, changed_since, children_of, run_before, runs_of
from gitsnap.compare.spans import Span, loop_above
from gitsnap.errors import SnapError
from gitsnap.git.history import log
from gitsnap.model.brief import Draft, SaveResult
from gitsnap.repo.caller import Caller
from gitsnap.repo.repo import Repo
from gitsnap.sessions.opening import session_to_record_in
from gitsnap.sessions.snapshots import add_snapshot, recording
from gitsnap.sessions.states import present_state, stored_state, uncommitted_inside
from gitsnap.store.catalog import read_catalog
from gitsnap.store.lookup import work_before
from gitsnap.store.notes import brief_line, one_line
from gitsnap.store.records import BriefPart
from gitsnap.store.session import StoredSession
from gitsnap.store.views import UNKNOWN, branch_text

_MOST_FILES = 60
_MOST_GOAL = 300
# The lines that this module adds to a brief, for finding them once their markers are gone.
_GENERATED_FACTS = (
    r"(?m)^(?:Latest tests: `|- `.*` \((?:added|modified|deleted|renamed)\b|- and \d+ more$"
    r"|- (?:On `.*`|Detached) (?:at `|with no commit)|- Uncommitted: \d|- Nothing is uncommitted\.).*\n?"
)


def previous_brief(repo: Repo, caller: Caller) -> FoundBrief | None:
    """Return the brief that the caller's next one will supersede."""
    return brief_to_supersede(repo, brief_catalog(repo), session_to_record_in(repo, caller, even_closed=True))


def draft_template(previous: FoundBrief | None, recorded: str) -> str:
    """Return a draft filled in from the previous brief. What was `recorded` since is only shown in it."""
    return template(parse(previous.markdown) if previous else None, recorded)


def _code(markdown: str) -> str:
    # A shell may add or drop the last newline between the two calls.
    return hashlib.sha256(markdown.strip().encode()).hexdigest()[:8]


def without_generated_facts(markdown: str) -> str:
    """Return a brief without the facts that `save_brief` added, which are about an earlier moment."""
    return re.sub(_GENERATED_FACTS, "", markdown)


def make_draft(repo: Repo, caller: Caller, markdown: str) -> Draft:
    markdown = without_recorded(markdown)
    document = parse_draft(markdown)
    markdown = decode(markdown.encode())
    previous = previous_brief(repo, caller)
    reading = read_back(document, parse(previous.markdown) if previous else None)
    return Draft(markdown=markdown, code=_code(markdown), read_back=reading.text, warnings=reading.warnings)


def require_confirmed(draft: Draft, code: str) -> None:
    if code.strip().lower() != _code(draft.markdown):
        raise SnapError(
            "draft-changed",
            "the code does not match this text, so nothing was stored",
            "save it without --confirm to get a new read-back and code",
        )


def _quoted(text: str) -> str:
    """Return the text as one code span, whatever it holds."""
    line = one_line(text, 300)
    return f"`{line}`" if "`" not in line else f"`` {line.replace('``', '` `')} ``"


def _files_touched(session: StoredSession, state: Capture) -> list[str]:
    if session.header.pre is None:
        return []
    objects, start = session.repo.shared.objects, stored_state(session, session.header.pre)
    changes = file_changes(Span(objects, session, start, present_state(state), (), whole=True))
    lines = []
    for change in changes[:_MOST_FILES]:
        origin = f" from {_quoted(change.old_path)}" if change.old_path else ""
        counts = "" if change.insertions is None else f", +{change.insertions} -{change.deletions}"
        lines.append(f"{_quoted(change.path)} ({change.status}{origin}{counts})")
    return lines + ([f"and {len(changes) - _MOST_FILES} more"] if len(changes) > _MOST_FILES else [])


def _git_state(repo: Repo, state: Capture) -> list[str]:
    if not repo.in_repository:
        return ["Not a git repository."]
    where = f"On {_quoted(state.branch)}" if state.branch else "Detached"
    subject = log(repo.git, state.head, most=1)[0].subject if state.head else ""
    counts = {name: len(getattr(state.detail, name)) for name in ("staged", "unstaged", "untracked")}
    inside = uncommitted_inside(repo.shared.objects, present_state(state))
    counts["in submodules or nested repositories"] = len(set(inside))
    dirty = ", ".join(f"{count} {name}" for name, count in counts.items() if count)
    at = f"at {_quoted(f'{state.head[:7]} {subject}')}" if state.head else "with no commit yet"
    return [f"{where} {at}.", f"Uncommitted: {dirty}." if dirty else "Nothing is uncommitted."]


def _latest_run(session: StoredSession) -> tuple[Run | None, bool]:
    """Return the last run of the session, else of its loop or the work before, and whether it is its own."""
    catalog = read_catalog(session.repo.shared)

    def last_in(whole: StoredSession | None) -> Run | None:
        runs = runs_of(whole, *children_of(whole, catalog)) if whole else []
        return runs[-1] if runs else None

    if own := last_in(session):
        return own, True
    run = last_in(loop_above(session, catalog))
    if run is None and (before := run_before(session, catalog)):
        run = last_in(loop_above(before.session, catalog) or before.session)
    return run, False


def _test_evidence(session: StoredSession, state: Capture) -> tuple[str | None, bool | None]:
    run, is_own = _latest_run(session)
    if run is None:
        return None, None
    result = run.result
    changed = changed_since(session.repo.shared.objects, run, state.tree, state.detail.skipped)
    counts = result.counts
    outcome = "passed" if result.success else "FAILED"
    if counts and counts.aborted:
        outcome += ", aborted"
    if counts:
        outcome += f" ({counts.passed} passed, {counts.failed} failed, {counts.skipped} skipped)"
    tree = "on this exact tree" if changed == () else "before later changes to the files"
    text = f"Latest tests: {_quoted(' '.join(result.command or result.files))} {outcome}, {tree}."
    if is_own and session.header.pre:
        now = present_state(state)
        verdict = judge_session(session, now, shareable=True, with_loop=True).verdict
        verdict = with_earlier_doubts(verdict, session, now, session.repo.shared.objects, shareable=True)
        reasons = f": {_quoted('; '.join(verdict.reasons))}" if verdict.reasons else ""
        text += f" The verdict is {verdict.state.upper()}{reasons}."
    if counts and counts.failing:
        text += " Failing: " + ", ".join(map(_quoted, counts.failing[:10])) + "."
    return text, changed == ()


def save_brief(session: StoredSession, scanner: Scanner, draft: Draft, *, confirmed: bool) -> SaveResult:
    repo, document = session.repo, parse_draft(draft.markdown)
    with recording(session, scanner) as (write, state):
        session = write.session
        # Under the store's lock, so two sessions that save at once get different numbers.
        catalog = brief_catalog(repo)
        number, previous = highest_number(repo, catalog) + 1, brief_to_supersede(repo, catalog, session)
        tests, tests_current = _test_evidence(session, state)
        markdown = compose(
            document,
            number=number,
            project=os.path.basename(repo.root),
            time=time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime(state.time // 1000)),
            supersedes=f"brief {previous.brief.number}" if previous else None,
            branch=branch_text(state.branch, state.head),
            commit=state.head[:7] if state.head else UNKNOWN,
            files_touched=_files_touched(work_before(session) or session, state),
            git_state=_git_state(repo, state),
            tests=tests,
        )
        brief = BriefPart(
            number=number,
            snapshot=add_snapshot(write, state, "checkpoint", message=f"brief {number}"),
            tree=state.tree,
            head=state.head,
            branch=state.branch,
            confirmed=confirmed,
            goal=one_line(" ".join(document.goal.split()), _MOST_GOAL),
            supersedes=previous.record.id if previous else None,
            tests_current=tests_current,
            skipped=state.detail.skipped,
        )
        stamp = write.stamp("brief")
        write.add("briefs", stamp, brief).put(f"{stamp.id}.md", markdown.encode(errors="replace"))
        write.update(brief=stamp.id, brief_number=number, brief_time=stamp.time, brief_branch=state.branch)
        if state.head:
            write.notes.setdefault(state.head, {}).update(
                [brief_line(session.name, session.uid, stamp.id, brief)]
            )
    remember_number(repo, number)
    return SaveResult(
        stored=True,
        code=draft.code,
        read_back=draft.read_back,
        warnings=draft.warnings,
        number=number,
        id=stamp.id,
        session=session.name,
    )
