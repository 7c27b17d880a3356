"""A store as format 1 wrote it, with every kind of record. Every release must open it whole.

Never regenerate these files: a later format gets a folder of its own. `answers.json` holds what the commands
said when the store was written; later releases may say more, but nothing different.
"""

import json
import shutil
from pathlib import Path

import pytest

from tests.support import Repo

HERE = Path(__file__).parent
ANSWERS = json.loads((HERE / "answers.json").read_text(encoding="utf-8"))


@pytest.fixture
def old(tmp_path):
    (tmp_path / "old").mkdir()
    repo = Repo(tmp_path / "old")
    repo.sh(f"git init -q -b empty; git fetch -q '{HERE}/shared.bundle' 'refs/*:refs/*'; git switch -q main")
    shutil.copytree(HERE / "state", repo.path / ".git/gitsnap")
    repo.sh(
        "git init -q --bare private.git; "
        f"git -C private.git fetch -q '{HERE}/private.bundle' 'refs/*:refs/*'",
        cwd=".git/gitsnap",
    )
    return repo


def within(said, says):
    """`says`, cut down to the keys that `said` has."""
    if isinstance(said, dict) and isinstance(says, dict):
        return {key: within(value, says[key]) for key, value in said.items() if key in says}
    if isinstance(said, list) and isinstance(says, list) and len(said) == len(says):
        return list(map(within, said, says))
    return says


def test_every_record_reads_as_it_did(old):
    snaps = old.snaps
    assert snaps.fsck().problems == ()
    assert within(ANSWERS["sessions"], [info.to_json() for info in snaps.sessions()]) == ANSWERS["sessions"]
    kinds = set()
    for name, said in ANSWERS["records"].items():
        session = snaps.session(name)
        assert within(said, [session.show(record.id).to_json() for record in session.records()]) == said
        assert within(ANSWERS["reports"][name], session.report().to_json()) == ANSWERS["reports"][name]
        kinds.update(record["kind"] for record in said)
    assert kinds == {"pre", "post", "checkpoint", "backup", "brief", "test", "turn", "rewind", "undo"}
    assert {record: snaps.session().read(record).hex() for record in ANSWERS["bytes"]} == ANSWERS["bytes"]
    assert snaps.why("HEAD").session == "work"


def test_its_files_come_back_and_it_can_be_written_to(old):
    snaps = old.snaps
    session = snaps.session("work")
    snaps.apply(session.plan_rewind("post", index=True))
    assert {
        path: [mode, data.hex()] for path, (mode, data) in old.files().items() if path in ANSWERS["files"]
    } == ANSWERS["files"]
    assert session.save(session.draft(snaps.template()), unattended=True).number == 2
    assert snaps.fsck().problems == ()
    old.assert_healthy()
