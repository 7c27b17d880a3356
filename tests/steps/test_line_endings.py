"""The line endings of a clean file are not recorded, which must not look like a conflict."""

import pytest

from tests.steps.agent import Agent
from tests.support import refusal

pytestmark = pytest.mark.slow

AUTO = "echo '* text=auto' > .gitattributes"


def edited(repo, setting, text):
    repo.sh(setting)
    (repo.path / "f").write_bytes(text)
    repo.sh("git add -A; git commit -qm f")
    agent = Agent(repo)
    agent.prompt()
    return agent


@pytest.mark.parametrize("within_turn", [False, True])
@pytest.mark.parametrize(
    ("setting", "text"),
    [
        (AUTO, b"a\r\nb\r\nc\r\nd\r\ne\r\nf\r\n"),
        (AUTO, b"a\r\nb\nc\r\nd\ne\r\nf"),
        ("git config core.autocrlf input", b"a\r\nb\r\nc\r\nd\r\ne\r\nf\r\n"),
        ("git config core.autocrlf true", b"a\nb\nc\nd\ne\nf\n"),
    ],
    ids=["auto", "mixed", "input", "true"],
)
def test_a_later_edit_stays_and_so_do_the_endings(repo, setting, text, within_turn):
    agent = edited(repo, setting, text)
    agent.shell("sed -i s/a/A/ f")
    if not within_turn:
        agent.stop()
    repo.sh("sed -i s/f/F/ f")
    if within_turn:
        agent.shell("sed -i s/c/C/ f")
        agent.stop()
    agent.undo()
    assert (repo.path / "f").read_bytes() == text.replace(b"f", b"F")


def test_where_git_converts_nothing_new_endings_are_a_change(repo):
    agent = edited(repo, "true", b"a\nb\nc\nd\n")
    agent.shell(r"printf 'A\r\nb\r\nc\r\nd\r\n' > f")
    agent.stop()
    repo.sh("sed -i s/d/D/ f")
    refusal("conflict", agent.undo)
