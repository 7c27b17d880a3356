"""Carrying the inner files over from one outer tree to another."""

import pytest

from gitsnap.git.rejoining import rejoined
from tests.support import Repo

LINK = "git update-index --add --cacheinfo 160000,{},d/lib"
FILES = "mkdir -p d/lib; echo inner > d/lib/f; git add d/lib/f"


@pytest.mark.parametrize(
    ("change", "fits"),
    [("echo 1 > d/new; git add d/new", True), ("git rm -q d/c", True), (LINK.format("2" * 40), False)],
)
def test_they_fit_unless_their_link_has_changed(tmp_path, change, fits):
    repo = Repo.create(tmp_path / "plain")

    def tree(*scripts):
        return repo.sh("; ".join(("git reset -q --hard", "rm -rf d/lib", *scripts, "git write-tree")))

    link = LINK.format("1" * 40)
    trees = tree(link), tree(FILES), tree(link, change)
    with repo.opened() as opened:
        assert rejoined(opened.shared.objects, *trees) == (tree(FILES, change) if fits else None)
