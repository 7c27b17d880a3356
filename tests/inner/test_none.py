"""A repository without inner ones does not pay for them."""

from tests.support import Repo

ONLY_FOR_INNER = (
    "capture.whole",
    "capture.inner",
    "git.keeping",
    "git.trust",
    "repo.workspace",
    "store.inner",
)


def test_a_checkpoint_loads_none_of_their_machinery(tmp_path):
    plain = Repo.create(tmp_path / "plain")
    plain.snaps.pre("S")
    plain.write("a", "edited\n")
    imports = plain.snap("checkpoint", env={"PYTHONPROFILEIMPORTTIME": "1"}).err
    assert "gitsnap.capture.worktree\n" in imports
    assert [name for name in ONLY_FOR_INNER if f"gitsnap.{name}\n" in imports] == []
    assert list(plain.path.glob(".git/gitsnap/inner*")) == []
