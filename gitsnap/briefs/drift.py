"""How the code has moved since a brief was written."""

import re

from gitsnap.briefs.finding import FoundBrief
from gitsnap.briefs.mentions import mentions
from gitsnap.capture.scanner import Scanner
from gitsnap.git.history import existing, is_ancestor, log
from gitsnap.git.objects import Objects
from gitsnap.git.rules import ancestors
from gitsnap.git.trees import Difference, differences
from gitsnap.model.brief import Brief, Drift
from gitsnap.sessions.states import Baseline, present_state, with_changed_skips
from gitsnap.store.views import branch_text, brief_view, commit_text

_MOST_COMMITS = 200


def _is_exported_brief(objects: Objects, change: Difference) -> bool:
    named = re.search(r"(^|/)snapshot\d+(-[0-9a-f]{6})?\.md$", change.path)
    found = objects.find(change.new.oid) if named and change.new and not change.old else None
    return found is not None and found.data.startswith(b"# Brief ")


def with_drift(found: FoundBrief, scanner: Scanner) -> Brief:
    brief, markdown = found.brief, found.markdown
    with scanner.temporary_capture() as (objects, now):
        git = objects.git
        # A brief that was shared alone still has its tree here if the work was all committed.
        comparable = objects.find(brief.tree) is not None
        changes = differences(git, *found.trees_up_to(present_state(now))) if comparable else []
        files = {change.path for change in changes if not _is_exported_brief(objects, change)}
        if found.session.here and not brief.carried:  # elsewhere, uncaptured files never were the same ones
            tree = brief.tree if comparable else objects.empty_tree
            then = Baseline(found.record.stamp.time, tree, brief.skipped)
            files = with_changed_skips(found.session, objects, then, now.detail.skipped, files)
            files -= {f"{folder}/" for change in changes for folder in ancestors(change.path)}
        known = brief.head is None or brief.head == now.head or bool(existing(git, [brief.head]))
        commits, rewritten = [], False
        if now.head and now.head != brief.head and known:
            commits = log(git, now.head, *([f"^{brief.head}"] if brief.head else []), most=_MOST_COMMITS)
        if brief.head and brief.head != now.head and brief.branch == now.branch:
            rewritten = known and not (now.head and is_ancestor(git, brief.head, now.head))
    drift = Drift(
        branch=branch_text(now.branch, now.head),
        branch_changed=brief.branch != now.branch,
        history_rewritten=rewritten,
        commits=tuple(commit_text(commit.oid, commit.subject) for commit in commits),
        files=tuple(sorted(files)),
        mentioned=tuple(mentions(markdown, sorted(files))),
        tests_outdated=brief.tests_current is not None
        and (bool(files) or not comparable or not brief.tests_current),
        comparable=comparable,
    )
    stale = bool(files) or drift.branch_changed or not comparable
    return Brief(
        **vars(brief_view(*found)), markdown=markdown, fetched=found.is_fetched, stale=stale, drift=drift
    )
