"""The sections of a brief, and the names they go by."""

import re
from dataclasses import dataclass
from enum import Enum


class Topic(Enum):
    """What a section is about, in the order of a stored brief. The value is its heading."""

    ORIENTATION = "Orientation"
    GOAL = "Goal"
    CONSTRAINTS = "Hard constraints"
    DECIDED = "Decided"
    REJECTED = "Rejected"
    STATE = "State"
    NEXT_STEP = "Next step"
    FILES = "Files touched"
    QUESTIONS = "Open questions"
    VERIFY = "How to run and verify"
    GOTCHAS = "Gotchas"
    GIT_STATE = "Git state"
    READ_FIRST = "Read first"


@dataclass(frozen=True, kw_only=True)
class Section:
    """The author's Markdown under one heading. `topic` is None for a section of their own."""

    topic: Topic | None
    title: str
    body: str


@dataclass(frozen=True, kw_only=True)
class Label:
    """A known section name. `aside` is its remark in parentheses, `rest` the text after its colon.

    It `runs_on` if there is no colon or dash, as in "**Rejected** payments are retried".
    """

    topic: Topic
    aside: str
    rest: str
    runs_on: bool


_OPTIONS = "(?:options?|alternatives?|approach(?:es)?|ideas?)"
_NAMES = {
    Topic.ORIENTATION: "orientation|context|background|overview",
    Topic.GOAL: "(?:session |project )?(?:goals?|objectives?)|aims?|purpose|mission|task",
    Topic.CONSTRAINTS: "(?:hard )?(?:constraints?|requirements|rules)|non negotiables?|invariants",
    Topic.DECIDED: "decided|(?:design |technical )?decisions?(?: made| taken| log)?|what (?:we|was) decided",
    Topic.REJECTED: f"(?:{_OPTIONS} |considered and |tried and |what we |what was )?"
    f"(?:rejected|ruled out|discarded|abandoned)(?: {_OPTIONS})?|rejections?|dead ends"
    f"|{_OPTIONS} considered|failed (?:approaches|attempts)|what (?:didn t|did not) work",
    Topic.STATE: "state(?: of (?:the )?work| of play)?|status|progress"
    "|where (?:we are|things stand|(?:the )?work stands|we left off)",
    Topic.NEXT_STEP: "(?:immediate )?next(?: steps?| actions?| up)?|up next|what s next|to ?dos?",
    Topic.FILES: "files(?: touched| changed| modified)?|(?:touched|changed|modified) files",
    Topic.QUESTIONS: "(?:open |unresolved |outstanding )?questions?|open (?:issues|items)|unknowns",
    Topic.VERIFY: "(?:how to )?(?:run(?: and)? (?:verify|test)|verify)|how to (?:run|test)|verification",
    Topic.GOTCHAS: "gotchas?|pitfalls|caveats",
    Topic.GIT_STATE: "git (?:state|status)",
    Topic.READ_FIRST: "(?:files to )?read (?:these |this )?first|start here",
}
_NAME = re.compile(
    "(?:(?:the|our|key|main|current|primary|important) )?(?:"
    + "|".join(f"(?P<{topic.name}>{names})" for topic, names in _NAMES.items())
    + ")(?: so far| (?:and |with )?(?:why|reasons?|reasoning|rationale|next steps?))?"
)
_LABEL_END = re.compile(
    r"[:\uff1a](?:\*\*|__|\*(?=\s))?|\s[-\u2013\u2014]+\s|(?<=[\w.)])(?:\*\*|__)\s(?![-(\u2013\u2014])"
)
_ASIDE = re.compile(r"\([^()]*\)")
_SHORTCODE = re.compile(r"^:\w+:\s*")
_LONGEST_LABEL = 100


def read_label(text: str) -> Label | None:
    """Return the section that `text` names, whatever its case, numbering, emphasis or emoji."""
    text = _SHORTCODE.sub("", text)
    end = _LABEL_END.search(text, 0, _LONGEST_LABEL)
    name, rest = (text[: end.start()], text[end.end() :]) if end else (text, "")
    if len(name) > _LONGEST_LABEL:
        return None
    words = re.findall(r"[^\W\d_]+", _ASIDE.sub("", name).lower().replace("&", " and "))
    match = _NAME.fullmatch(" ".join(words))
    if match is None or match.lastgroup is None:
        return None
    if end and (name + end[0]).count("**") % 2:
        rest = rest.replace("**", "", 1)  # the emphasis covered more than the name
    aside, rest = " ".join(_ASIDE.findall(name)), rest.strip()
    runs_on = bool(end and rest and end[0].strip() in ("**", "__"))
    return Label(topic=Topic[match.lastgroup], aside=aside, rest=rest, runs_on=runs_on)
