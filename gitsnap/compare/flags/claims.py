"""`claim-unsupported`: an agent said that the tests pass, and the verdict at that moment was another."""

from collections.abc import Callable, Iterator

from gitsnap.compare.flags.raised import Raised
from gitsnap.compare.trail import Trail
from gitsnap.model.verdict import FAILED, NONE, PASSED, Flag, Verdict

UNSUPPORTED = "claim-unsupported"


def claim_text(verdict: Verdict) -> str:
    """Return what speaks against a claim that the tests pass."""
    against = {FAILED: "they had failed", NONE: "no run was recorded"}.get(verdict.state)
    return f"said that the tests pass, but {against or verdict.reasons[0]}"


def claim_flags(trail: Trail, verdict_at: Callable[[int], Verdict]) -> Iterator[Raised]:
    for position, moment in enumerate(trail.moments):
        if moment.claims_a_pass and (verdict := verdict_at(position)).state != PASSED:
            yield Raised(Flag(code=UNSUPPORTED, message=claim_text(verdict), at=moment.at), position)
