"""`work-discarded` and `ignored-changed`: what steps did that no diff shows."""

from collections.abc import Iterator

from gitsnap.capture.looks import same_side
from gitsnap.compare.flags.raised import Raised
from gitsnap.compare.trail import Trail, TurnAt
from gitsnap.compare.wording import listed
from gitsnap.git.trees import TreeView
from gitsnap.model.verdict import Flag
from gitsnap.sessions.losses import losses_of
from gitsnap.store.records import StepLog
from gitsnap.store.steps import OUTSIDE, sides_after


def lost_work_flags(trail: Trail) -> Iterator[Raised]:
    for turn in trail.turns:
        log = trail.step_logs[turn.record.id]
        position = trail.rounds[turn.at][-1] if turn.at in trail.rounds else 0
        in_a_loop = turn.session is not trail.span.session
        for loss in losses_of(turn.session, turn.record, log):
            flag = Flag(
                code="work-discarded" if loss.discarded else "ignored-changed",
                message=loss.message.removeprefix(f"{loss.at} "),
                at=turn.at if in_a_loop else loss.at,
                paths=loss.paths,
            )
            yield Raised(flag, position)
        if paths := _protected_changes(trail, turn, log, position):
            after = sides_after(log.steps, len(log.steps))
            verb = "changed" if any(after[path] for path in paths) else "deleted"
            message = f"{verb} {listed(paths)}, which no diff shows"
            yield Raised(Flag(code="ignored-changed", message=message, at=turn.at, paths=paths), position)


def _protected_changes(trail: Trail, turn: TurnAt, log: StepLog, position: int) -> tuple[str, ...]:
    own = [step for step in log.steps if step.owner != OUTSIDE]
    before, after = sides_after(own, 0), sides_after(own, len(own))
    changed = {path for path in before if not same_side(before[path], after[path])}
    protected = sorted(filter(turn.session.repo.settings.protected, changed))
    views = [TreeView(trail.span.objects, trail.moments[end].tree) for end in (0, position)]
    return tuple(path for path in protected if not any(view.file(path) for view in views))
