"""Carrying the inner files over from one outer tree to another."""

import pytest

from gitsnap.git.rejoining import rejoined
from tests.support import Repo

LINK = "git update-index --add --cacheinfo 160000,{},d/lib"
FILES = "mkdir -p d/lib; echo inner > d/lib/f; git add d/lib/f"


@pytest.mark.parametrize("change", ["echo 1 > d/new; git add d/new", "git rm -q d/c", LINK.format("2" * 40)])
def test_they_take_the_place_of_their_link(tmp_path, change):
    repo = Repo.create(tmp_path / "plain")

    def tree(*scripts):
        return repo.sh("; ".join(("git reset -q --hard", "rm -rf d/lib", *scripts, "git write-tree")))

    link = LINK.format("1" * 40)
    trees = tree(link), tree(FILES), tree(link, change)
    with repo.opened() as opened:
        assert rejoined(opened.shared.objects, *trees) == tree(
            change, "git rm -qf --cached --ignore-unmatch d/lib", FILES
        )
