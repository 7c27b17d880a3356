"""A work tree whose store has what format 1 gained: steps, standing failures, inner files and a conversation.

Never regenerate these files. `answers.json` holds what the commands said when the store was written.
"""

import json
from pathlib import Path

import pytest

from tests.format1.test_format1 import within
from tests.support import Repo

HERE = Path(__file__).parent
ANSWERS = json.loads((HERE / "answers.json").read_text(encoding="utf-8"))


@pytest.fixture
def old(tmp_path):
    return Repo.unpacked(tmp_path / "old", HERE / "store.tar.gz")


def test_it_reads_as_it_did(old):
    assert old.snaps.fsck().problems == ()
    for command, said in ANSWERS.items():
        assert within(said, old.snap(*command.split()).json) == said
    assert old.snap("show", "@1.1:draft").out == "draft\n"
    assert "One test fails." in old.snap("show", "@1", "--conversation").out


def test_the_agents_work_is_undone_and_the_persons_kept(old):
    old.snap("undo", "--yes")
    old.snap("undo", "--yes")
    assert old.sh("cat a b .env nest/f").split() == ["a", "person", "KEY=1", "inner"]
