"""A store with each way in which a checkpoint names its submodule's files. Never regenerate it.

`scanned` has `whole_tree`, `watched` has `inner_as_at_pre` and no tree yet, and `edited` has an annex.
"""

from pathlib import Path

from tests.support import Repo


def test_each_checkpoint_has_its_submodules_file(tmp_path):
    old = Repo.unpacked(tmp_path / "old", Path(__file__).with_name("store.tar.gz"))
    ids = {record.message: record.id for record in old.snaps.session("S").records()}
    for label, inner in {"scanned": "inner", "watched": "inner", "edited": "edited"}.items():
        assert old.snap("show", f"{ids[label]}:a").out == f"{label}\n"
        assert old.snap("show", f"{ids[label]}:lib/f").out == f"{inner}\n"
    assert old.snaps.fsck().problems == ()
