import re
import textwrap

import pytest

from gitsnap.briefs.document import MAX_DRAFT_BYTES, decode, parse, parse_draft
from gitsnap.briefs.mentions import mentions
from gitsnap.errors import SnapError
from gitsnap.model.choice import Choice

CLEAN = """\
## Goal
Make the importer resumable.

## Hard constraints
- Never change the public API
- Support Python 3.10

## Decided
- Use SQLite because it needs no server

## Rejected
- Redis because it is one more service

## State
The reader is done.
Next step: wire up the writer.

## Open questions
- Who owns the schema?
"""
SQLITE = Choice(what="Use SQLite", reason="it needs no server")


def reading(document):
    names = ("goal", "constraints", "decided", "rejected", "state", "next_step", "open_questions")
    return {name: getattr(document, name) for name in names}


def headed(replacement):
    return re.sub(r"## (.*)\n", replacement, CLEAN)


def refusal(function, draft):
    with pytest.raises(SnapError) as caught:
        function(draft)
    assert caught.value.hint
    return caught.value.code


def test_a_clean_draft():
    assert reading(parse_draft(CLEAN)) == {
        "goal": "Make the importer resumable.",
        "constraints": ("Never change the public API", "Support Python 3.10"),
        "decided": (SQLITE,),
        "rejected": (Choice(what="Redis", reason="it is one more service"),),
        "state": "The reader is done.",
        "next_step": "wire up the writer.",
        "open_questions": ("Who owns the schema?",),
    }


SPELLINGS = {
    "level 1": headed(r"# \1\n"),
    "level 4 under a title": "# Handoff\n\n" + headed(r"#### \1\n"),
    "mixed levels": CLEAN.replace("## Goal", "# Goal").replace("## Rejected", "### Rejected"),
    "upper case": headed(lambda match: f"## {match[1].upper()}:\n"),
    "numbered": headed(r"## 1. \1\n"),
    "emoji": headed("## \N{DIRECT HIT} **\\1**\n"),
    "no space": headed(r"##\1\n"),
    "setext": headed(r"\1\n-----\n"),
    "bold": headed(r"**\1**\n"),
    "bold and dense": headed(r"**\1:**\n").replace("\n\n", "\n"),
    "bold on the same line": headed(r"**\1**: "),
    "bold with no colon": headed(r"**\1** "),
    "plain labels": headed(r"\1:\n"),
    "bullet labels": re.sub(r"(?m)^(?!- \*\*|$)", "  ", headed(r"- **\1:**\n")),
    "goal in its heading": CLEAN.replace("## Goal\n", "# Goal: "),
    "synonyms": CLEAN.replace("Goal", "Objective")
    .replace("Decided", "Key decisions (with reasons)")
    .replace("Rejected", "Alternatives considered")
    .replace("State", "Current status & next steps"),
    "next step heading": CLEAN.replace("Next step: ", "### Next steps\n"),
    "next step in bold": CLEAN.replace("Next step:", "- **Next:**"),
    "next step in a sentence": CLEAN.replace("\nNext step:", " The next step is to"),
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "indented": textwrap.indent(CLEAN, "    "),
    "rules": CLEAN.replace("\n\n", "\n---\n"),
    "other bullets": CLEAN.replace("- ", "\N{BULLET} "),
    "no bullets": CLEAN.replace("- ", ""),
    "check boxes": CLEAN.replace("- ", "1. [x] "),
    "extra section": CLEAN.replace("## State", "## Benchmarks\n- 3 s\n\n## State"),
    "sub-headings": CLEAN.replace("- Use", "### Verification\n- Use"),
    "lead-in": CLEAN.replace("- Never", "The user said:\n- Never"),
    "heading in a fence": CLEAN + "## Gotchas\n```\n## Decided\n- no\n**Goal:** no\n```\n",
    "heading in a comment": CLEAN + "<!--\n## Decided\n- no\n-->\n",
    "wrapped": f"```markdown\n{CLEAN}```\n",
    "wrapped with chatter": f"Here it is:\n\n```md\n## Orientation\n```sh\nmake\n```\n{CLEAN}```\n",
    "unclosed fence": CLEAN.replace("## Decided", "## Gotchas\n```sh\nmake\n\n## Decided"),
    "unclosed comment": "<!-- note\n\n" + CLEAN,
    "after a deep list": "## Gotchas\n" + "".join("  " * depth + "- x\n" for depth in range(30)) + CLEAN,
    "after a huge list": "## Gotchas\n" + "- x\n" * 20_000 + CLEAN,
}


@pytest.mark.parametrize("name", SPELLINGS)
def test_other_spellings_read_the_same(name):
    assert reading(parse_draft(SPELLINGS[name])) == reading(parse(CLEAN))


@pytest.mark.parametrize(
    "text",
    [
        "- Use SQLite, since it needs no server.",
        "- Use SQLite \N{EM DASH} it needs no server",
        "- Use SQLite - because it needs no server",
        "- **Use SQLite**: it needs no server",
        "- Use SQLite. Reason: it needs no server",
        "- Use SQLite\n  *Why:* it needs no server",
        "- Use SQLite (it needs no server)",
        "- Use SQLite (because it needs no server).",
        "- Use SQLite. it needs no server",
        "- Use SQLite\n  - it needs no server",
        "- Use SQLite:\n  - **Why:** it needs no server",
        "- Use SQLite\n- Reason: it needs no server",
        "- Storage:\n  - Use SQLite because it needs no server",
        "### Use SQLite\nit needs no server",
        "**Use SQLite**\nit needs no server",
        "**Decision:** Use SQLite\n**Reason:** it needs no server",
        "### Use SQLite\n- Rationale: it needs no server",
        "| # | Why | Decision |\n|-|-|-|\n| 1 | it needs no server | Use SQLite |",
        "| Choice | Notes |\n|-|-|\n| Use SQLite | it needs no server |",
    ],
)
def test_ways_to_give_a_reason(text):
    assert parse(f"## Decided\n{text}\n").decided == (SQLITE,)


@pytest.mark.parametrize(
    "what",
    [
        "Call `f(a: int) - 1`",
        "Keep what shipped since 2.0",
        "Use https://example.com/a-b",
        "Call close()",
        "Storage: SQLite",
    ],
)
def test_punctuation_alone_is_no_reason(what):
    assert parse(f"## Decided\n- {what}\n").decided == (Choice(what=what, reason=None),)


@pytest.mark.parametrize("text", ["None", "- n/a", "_None yet._", "(none)", "-", "No open questions."])
def test_a_placeholder_is_no_item(text):
    document = parse(f"## Rejected\n{text}\n## Open questions\n{text}\n## Next step\n{text}")
    assert (document.rejected, document.open_questions, document.next_step) == ((), (), "")


@pytest.mark.parametrize("goal", ["## Goal\nx\n## Gotchas", "**Goal:** x\n**Gotchas:**"])
def test_a_sentence_that_starts_with_a_bold_word_is_not_a_section(goal):
    sentence = "**Rejected** payments are retried twice."
    assert [section.body for section in parse(f"{goal}\n{sentence}").sections] == ["x", sentence]


def test_a_bold_label_in_a_list_is_not_a_section():
    document = parse("## Goal\nx\n## Decided\n- **State:** in memory\n- Retry, because it is cheap")
    assert (len(document.decided), document.state) == (2, "")


@pytest.mark.parametrize(
    ("draft", "code"),
    [
        (" \n", "empty-draft"),
        ("## Goal\n<!-- later -->\n## State\n", "empty-draft"),
        ("## State\nhalf done", "no-goal"),
        ("## Goal\nTBD", "no-goal"),
        ("## Gotchas\n```\n## Goal\nquoted\n```", "no-goal"),
        ("## Goal\n\udcff", "bad-draft"),
        pytest.param("## Goal\n" + "é" * (MAX_DRAFT_BYTES // 2), "draft-too-large", id="large"),
    ],
)
def test_refusals(draft, code):
    assert refusal(parse_draft, draft) == code


def test_decode():
    assert decode(b"\xef\xbb\xbfa\r\nb\rc") == "a\nb\nc"
    assert len(decode(b"a" * MAX_DRAFT_BYTES)) == MAX_DRAFT_BYTES
    assert refusal(decode, b"a" * (MAX_DRAFT_BYTES + 1)) == "draft-too-large"
    assert refusal(decode, "é".encode("utf-16")) == "bad-draft"


def test_mentions():
    text = "## Goal\nFix `a/util.py:12`, ./run.sh, /home/me/p/lib/x.c and my notes.txt, then main.py."
    named = ["a/util.py", "src/a/util.py", "run.sh", "lib/x.c", "docs/my notes.txt", "src/main.py"]
    others = ["b/util.py", "domain.py", "main.pyi", "ain.py", "your notes.txt"]
    assert mentions(text, others + named) == named
