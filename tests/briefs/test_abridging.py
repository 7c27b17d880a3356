import pytest

from gitsnap.briefs.compose import abridge
from tests.support import BRIEF

BODIES = {
    "list": "".join(f"- trap {n} is deep\n" for n in range(900)),
    "paragraph": "trap " * 3000,
    "a line and a paragraph": "Mind:\n" + "trap " * 3000,
    "no spaces": "trap" + "穴" * 9000,
}


@pytest.mark.parametrize("body", BODIES.values(), ids=BODIES)
def test_sections_that_are_too_long_are_cut_to_fill_the_room(body):
    brief = f"{BRIEF}\n## Gotchas\n{body}\n\n## Orientation\n{body}\n\n## Mine\nShort and whole.\n"
    short = abridge(brief, max_chars=4000, pointer="more")
    assert 3900 < len(short) <= 4000
    assert short.count("[...]") == 2 and "trap" in short and "Short and whole.\n" in short
