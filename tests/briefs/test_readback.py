import pytest

from gitsnap.briefs.document import parse
from gitsnap.briefs.readback import read_back


def draft(title, *items):
    return parse(
        f"## Goal\nShip.\n## Next step\nTest.\n## {title}\n" + "".join(f"- {item}\n" for item in items)
    )


def test_the_six_things_then_the_warnings():
    document = parse(
        "## Goal\nShip.\n## Decided\n- SQLite: no server\n## Rejected\n- Redis\n## State\nHalf done."
    )
    assert read_back(document, None).text == (
        "Goal\n  Ship.\n\n"
        "Hard constraints\n  (none)\n\n"
        "Decided\n  - SQLite\n    why: no server\n\n"
        "Rejected\n  - Redis\n\n"
        "State\n  Half done.\n  Next step: (none)\n\n"
        "Open questions\n  (none)\n\n"
        "Warnings\n  - rejection with no reason: Redis\n  - no next step"
    )


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("Never change the public API", "Don't change the **public** API."),
        ("Must support Python 3.10", "Python 3.10 must be supported"),
        ("No new dependencies", "Do not add any new dependencies"),
        ("At most 1,000 rows in two batches", "at most 1000 rows, in 2 batches"),
    ],
)
def test_light_rewording_is_not_a_drop(before, after):
    assert read_back(draft("Constraints", after), draft("Constraints", before)).warnings == ()


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("Must support Python 3.10", "Must support Python 3.12"),
        ("Never change the public API", "Change the public API"),
        ("Write to the shared cache", "Don't write to the shared cache"),
        ("Store the session cache in SQLite", "Store the session cache in Postgres"),
        ("Run the schema migration before the deploy", "Run the schema migration after the deploy"),
        ("No new dependencies", "No network access"),
    ],
)
def test_a_changed_meaning_is_a_drop(before, after):
    warnings = read_back(draft("Constraints", after), draft("Constraints", before)).warnings
    assert warnings == (f"constraint dropped from the previous brief: {before}",)


def test_a_new_reason_keeps_the_decision():
    assert read_back(draft("Decided", "SQLite: quick"), draft("Decided", "Use SQLite: small")).warnings == ()


def test_a_rejection_that_became_a_decision_is_pointed_out():
    warnings = read_back(draft("Decided", "Redis: quick"), draft("Rejected", "Redis: heavy")).warnings
    assert warnings == ("rejection dropped from the previous brief: Redis",)


def test_one_drop_is_found_among_thousands():
    before = draft("Constraints", *(f"Keep module {n} stable" for n in range(2000)))
    after = draft("Constraints", *(f"Module {n} stays stable" for n in range(1, 2000)))
    assert read_back(after, before).warnings == (
        "constraint dropped from the previous brief: Keep module 0 stable",
    )


def test_terminal_escapes_are_not_passed_on():
    assert "\x1b" not in read_back(parse("## Goal\n\x1b[2Jhidden"), None).text
