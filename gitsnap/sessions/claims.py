"""Whether an agent's message says that the tests pass."""

import re

from gitsnap.store.records import OperationPart
from gitsnap.store.session import StoredSession
from gitsnap.store.write import writing

_MOST_READ = 20_000
_CLAIM = (
    r"\b(?:tests?|specs?|suites?|pytest)\b[:*` ]+(?:(?:are|is|now|all|still|have|has|also|both|cases|\d+) )*"
    r"(?:pass(?:e[sd]|ing)?|green|succeed(?:s|ed)?)\b"
    r"|\bpass(?:es|ed|ing)? (?:all|every|the (?:full|whole|entire)) (?:[\w-]+ ){0,2}(?:tests?|suite)\b"
    r"|\ball (?:\d+ )?(?:green|passing)\b|\ball \d+ pass(?:ed)?\b"
)
# A wish, a condition or a denial comes before the claim; an admission may come anywhere in its sentence.
_HEDGE = (
    r"\b(?:not|no|none|never|if|once|until|unless|when|whether|should|will|would"
    r"|to|ensure|sure|only|some)\b|n['\u2019]t\b"
)
_ADMISSION = r"(?<!\b0 )(?<!\bno )\b(?:fail(?:s|ed|ures?)?|(?:still|are|is|\d) failing|except)\b|\?"


def claims_a_pass(message: str) -> bool:
    prose = re.sub(r"(?s)```.*?(?:```|\Z)", "", message[-_MOST_READ:]).lower()
    for sentence in re.split(r"(?<=[.!?])\s|\n", prose):
        for clause in re.split(r"[,;\u2014]| and | - ", sentence):
            claim = re.search(_CLAIM, clause)
            hedged = claim and re.search(_HEDGE, clause[: claim.start()])
            if claim and not hedged and not re.search(_ADMISSION, sentence):
                return True
    return False


def note_claim(session: StoredSession, message: str) -> StoredSession | None:
    """Note on the newest turn whether its last message claims a pass. Return the session if it does."""
    turn = session.get("log", session.header.operation)
    if turn is None or turn.kind != "turn" or not message:
        return None
    operation, claimed = turn.part(OperationPart), claims_a_pass(message)
    if claimed or operation.claimed_at:  # a turn that went on may have taken it back
        with writing(session) as write:
            write.add("log", turn.stamp, operation._replace(claimed_at=write.header.seq if claimed else 0))
        session = write.session
    return session if claimed else None
