"""The one verdict on a session, with its flags: for the whole, and for each turn or iteration."""

from typing import NamedTuple

from gitsnap.compare.spans import Span
from gitsnap.compare.verdict import changed_since, children_of, runs_of
from gitsnap.model.records import TestRun
from gitsnap.model.verdict import FAILED, NONE, PASSED, STALE, Flag, Verdict
from gitsnap.sessions.states import stored_state
from gitsnap.store.catalog import read_catalog
from gitsnap.store.session import StoredSession


class RoundJudgement(NamedTuple):
    """A turn or iteration: the verdict at its end, the flags raised in it, and its last run.

    If the tests began to fail in it, `broke_in` are the selectors of every round since they last ran.
    """

    verdict: Verdict
    flags: tuple[Flag, ...] = ()
    tests: TestRun | None = None
    broke_in: tuple[str, ...] = ()


class Judgement(NamedTuple):
    """A span's verdict and flags. `rounds` are its turns or iterations by selector, such as `@3`."""

    verdict: Verdict
    flags: tuple[Flag, ...]
    rounds: dict[str, RoundJudgement]


def judge(span: Span) -> Judgement:
    """Return what the evidence says of a span."""
    runs = runs_of(span.session, *children_of(span.session, read_catalog(span.session.repo.shared)))
    state = NONE
    if runs:
        changed = changed_since(span.objects, runs[-1], span.new.tree, span.new.detail.skipped)
        state = FAILED if not runs[-1].result.success else PASSED if changed == () else STALE
    return Judgement(Verdict(state=state), (), {})


def judge_session(session: StoredSession) -> Judgement:
    """Return what the evidence says of a session as of its newest snapshot. It scans nothing."""
    old, new = stored_state(session, session.header.pre), stored_state(session, session.header.final)
    return judge(Span(session.repo.shared.objects, session, old, new, (), whole=True))
