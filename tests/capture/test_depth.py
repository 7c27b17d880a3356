"""Folders nested deeper than Python can recurse."""

from pathlib import Path

import pytest

from gitsnap.capture.key_files import matching_files
from gitsnap.git.integrity import Reachability
from gitsnap.git.rules import checked_out, ignored_in_tree
from gitsnap.git.trees import TreeView

DEEP = "e/" * 1100
LIMIT = "e/" * 101


@pytest.fixture
def deep(repo):
    repo.sh(f"mkdir -p {DEEP}; echo deep > {DEEP}f; echo x > {'e/' * 100}f")
    yield
    repo.sh("rm -rf e")  # pytest's own clean-up recurses


@pytest.mark.parametrize(
    "then",
    ["true", "git add -A", f"git add -A; git commit -qm d; echo 2 > {DEEP}f"],
    ids=["untracked", "staged", "committed"],
)
@pytest.mark.slow
def test_what_lies_too_deep_is_one_skipped_folder(repo, snaps, session, deep, then):
    repo.sh(f"git config snap.artifactDir e; git config snap.testResults 'e/**/*.xml'; {then}; echo x > b")
    snapshot = session.checkpoint()
    assert [(skip.path, skip.reason) for skip in snapshot.skipped] == [(LIMIT, "nested too deep")]
    assert repo.git("show", f"{snapshot.object}:{'e/' * 100}f") == "x"
    for commit in (snapshot.object, f"{snapshot.object}^2"):
        assert repo.git("diff", "HEAD", commit, "--", LIMIT) == ""
    snaps.apply(session.plan_rewind("pre", paths=["b"]))
    assert repo.read("b") == "b\n" and "b" not in session.post().files_modified
    assert snaps.fsck().ok


@pytest.mark.slow
def test_a_deep_tree_can_be_read_checked_out_and_salvaged(repo, deep):
    repo.sh(f"echo g > {DEEP}.gitignore")
    repo.commit("deep")
    tree = repo.git("rev-parse", "HEAD^{tree}")
    with repo.opened() as opened:
        objects = opened.shared.objects
        view = TreeView(objects, tree)
        with checked_out(objects.git, view, view, {f"{DEEP}f": view.file(f"{DEEP}f")}) as folder:
            assert Path(folder, f"{DEEP}f").read_text() == "deep\n"
        assert not Path(folder).exists()
        assert ignored_in_tree(objects, view, [f"{DEEP}f", f"{DEEP}g"]) == {f"{DEEP}g"}
        pack = Reachability(objects, ()).pack_readable(tree)
    assert int.from_bytes(pack[8:12], "big") > 1100


@pytest.mark.parametrize(
    "pattern", ["**/*.x", "p/**", "p/**/q/*.x", "*/**/**/1.x", "**", "p/*/1.x", "no/**/*"]
)
@pytest.mark.slow
def test_patterns_match_what_glob_matches(repo, pattern):
    import glob

    for name in ("1.x", "p/1.x", "p/q/1.x", "p/r[/q/2.x", "p/.hidden/1.x", "p/q/.1.x", "p/y"):
        repo.write(name, "")
    expected = {
        p for p in glob.glob(pattern, root_dir=repo.path, recursive=True) if (repo.path / p).is_file()
    }
    assert matching_files(str(repo.path), [pattern]) == sorted(expected)
