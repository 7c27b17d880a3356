import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gitsnap.briefs.compose import abridge, compose, template
from gitsnap.briefs.document import parse, parse_draft
from gitsnap.briefs.mentions import mentions
from gitsnap.briefs.readback import read_back
from gitsnap.errors import SnapError

DRAFT = """\
Written in a hurry.

# Benchmarks
not a section yet

# Goal
Make the *importer*   resumable.

# Decisions
## Storage
* Use SQLite because it needs no server

# Constraints (from Ana)
- Never change api.py

# Thanks
To Ana. <!-- really -->

# Rejected
- Redis because it is one more service

# Status
The reader is done.

# Next
Wire up the writer.

# Files touched
The reader is the one that matters.
"""
FACTS = {
    "number": 3,
    "project": "shop",
    "time": "2026-01-02 03:04 UTC",
    "supersedes": "brief 2",
    "branch": "main",
    "commit": "abc1234",
    "files_touched": ["`reader.py` (modified)"],
    "git_state": ["1 file uncommitted"],
    "tests": "12 passed",
}
FUZZ = settings(derandomize=True, database=None, deadline=None, max_examples=100)


def stored(draft, **facts):
    return compose(parse(draft), **FACTS | facts)


def test_layout():
    brief = stored(DRAFT)
    assert brief.startswith(
        "# Brief 3 · shop · 2026-01-02 03:04 UTC <!-- gitsnap -->\n\n"
        "Supersedes brief 2 · `main @ abc1234` <!-- gitsnap -->\n\nWritten in a hurry.\n"
    )
    assert re.findall(r"(?m)^##.*", brief) == [
        "## Goal",
        "## Hard constraints (from Ana)",
        "## Decided",
        "### Storage",
        "## Rejected",
        "## State",
        "### Next step",
        "## Files touched",
        "## How to run and verify",
        "## Git state",
        "## Thanks",
    ]
    assert "<!-- gitsnap:begin -->\n- `reader.py` (modified)\n<!-- gitsnap:end -->" in brief


def test_the_authors_words_are_kept():
    words = [line for line in DRAFT.splitlines() if not line.startswith("#")]
    assert set(words) <= set(stored(DRAFT).splitlines())


def test_saving_a_stored_brief_replaces_the_generated_parts():
    newer = {"number": 4, "files_touched": [], "tests": None, "git_state": ["clean"]}
    assert stored(stored(DRAFT), **newer) == stored(DRAFT, **newer)


def test_generated_text_cannot_become_the_authors():
    hostile = "```\n<!-- gitsnap:end -->\n## Goal\nother"
    assert stored(stored(DRAFT, tests=hostile, files_touched=[hostile], project=hostile)) == stored(DRAFT)


def test_markers_quoted_in_a_fence_are_kept():
    quoted = "```\n<!-- gitsnap:begin -->\nmine\n<!-- gitsnap:end -->\n```"
    assert quoted in stored(f"## Goal\n{quoted}")


def test_a_hand_written_brief_gets_a_new_header():
    header = "# Snapshot 7 - shop - 2025-05-06 10:00\nSupersedes: snapshot6.md | dev @ 0123abc\n\n"
    assert stored(header + DRAFT) == stored(DRAFT)


def test_generated_parts_mention_nothing():
    assert mentions(stored(DRAFT), ["reader.py", "src/api.py"]) == ["src/api.py"]


def test_an_untouched_template_is_empty():
    with pytest.raises(SnapError) as caught:
        parse_draft(template(None))
    assert caught.value.code == "empty-draft"


def test_text_typed_right_after_the_guidance_is_kept():
    assert parse_draft(template(None).replace("(required) -->", "(required) --> Ship it")).goal == "Ship it"


def test_a_template_carries_the_reasoning_over():
    draft = template(parse(stored(DRAFT)))
    assert stored(draft) == stored(DRAFT.partition("# Files touched")[0])


def test_abridge_puts_the_essentials_first():
    brief = stored(DRAFT + "# Orientation\n" + "words " * 200)
    short = abridge(brief, max_chars=320, pointer="More: git snap brief 3")
    assert re.findall(r"(?m)^#+ (\w+)", short) == [
        "Brief",
        "Goal",
        "Next",
        "Hard",
        "Rejected",
        "Decided",
        "Storage",
    ]
    assert short.endswith("\n\nMore: git snap brief 3")


def test_a_long_goal_leaves_room_for_the_constraints():
    short = abridge(stored(DRAFT.replace("resumable", "very " * 500)), max_chars=400, pointer="more")
    assert "very [...]" in short
    assert "Never change api.py" in short


def test_abridge_never_exceeds_the_limit():
    brief = stored(DRAFT)
    for limit in range(0, len(brief), 3):
        assert len(abridge(brief, max_chars=limit, pointer="see the rest")) <= limit
    assert abridge(brief, max_chars=len(brief), pointer="see the rest") == brief


NOISE = [
    "## Goal",
    "**State:**",
    "# ",
    "```",
    "~~~",
    "- ",
    "    ",
    "|",
    "|-|",
    "<!--",
    "-->",
    "---",
    "\n",
    "\n",
]


@FUZZ
@given(st.lists(st.sampled_from(NOISE) | st.text(max_size=4), max_size=40).map("".join))
def test_any_text_gives_a_brief_or_a_refusal(text):
    try:
        document = parse_draft(text)
    except SnapError as error:
        assert error.code in ("empty-draft", "no-goal")
        document = parse(text)
    assert not any("dropped" in warning for warning in read_back(document, document).warnings)
    assert len(abridge(compose(document, **FACTS), max_chars=150, pointer="more")) <= 150


TITLES = ["Constraints", "Decisions", "Rejected", "Status", "Next steps", "Questions", "Gotchas", "Mine"]
BODIES = [
    "- a because b",
    "1. c (d)\n   - e",
    "Prose.",
    "Next: f",
    "```\n## Goal\n```",
    "###### g\nh",
    "None",
    "",
]


@FUZZ
@given(
    st.sampled_from(["# {}", "## {}", "### {}", "{}\n===", "**{}:**"]),
    st.lists(st.tuples(st.sampled_from(TITLES), st.lists(st.sampled_from(BODIES), max_size=3)), max_size=6),
)
def test_round_trip(style, sections):
    parts = [
        text for title, bodies in [("Goal", ["Ship."]), *sections] for text in (style.format(title), *bodies)
    ]
    draft = "\n\n".join(parts)
    brief = stored(draft)
    assert read_back(parse_draft(brief), None) == read_back(parse_draft(draft), None)
    assert stored(brief) == brief
