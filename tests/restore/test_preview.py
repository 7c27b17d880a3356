"""A plan says how many lines change, and shows the patch when asked."""

import json

from gitsnap import Snapshots
from tests.cli.screen import Screen


def changed(repo):
    repo.write("a.txt", "one\ntwo\nthree\n")
    repo.write("gone.txt", "1\n2\n")
    repo.write("image.bin", "\0old")
    repo.snap("pre")
    repo.write("a.txt", "one\n2\n3\n4\n")
    repo.write("image.bin", "\0new")
    repo.sh("rm gone.txt; printf 'x\\033[2J\\n' > new.txt")


def test_a_plan_counts_the_lines_of_each_file(repo):
    changed(repo)
    files = json.loads(repo.snap("rewind", "pre", "--dry-run", "--json").out)["files"]
    assert [tuple(file.values()) for file in files] == [
        ("a.txt", "modified", 2, 3),
        ("gone.txt", "added", 2, 0),
        ("image.bin", "modified", None, None),
        ("new.txt", "deleted", 0, 1),
    ]
    assert "a.txt +2 -3" in " ".join(repo.snap("rewind", "pre", "--yes").out.split())


def test_the_patch_of_a_plan_does_what_the_plan_does(repo):
    changed(repo)
    repo.write("image.bin", "\0old")
    snaps = Snapshots(repo.path)
    repo.write(".git/plan.patch", snaps.preview(snaps.session().plan_rewind("pre")))
    repo.git("apply", ".git/plan.patch")
    plan = snaps.session().plan_rewind("pre")
    assert plan.written == plan.deleted == ()


def test_the_patch_reaches_a_terminal_as_text(repo):
    changed(repo)
    shown = repo.snap("rewind", "pre", "--dry-run", "--diff").out
    assert "\n+three\n" in shown
    assert "\x1b" not in shown
    assert "\n+three\n" in json.loads(repo.snap("rewind", "pre", "--dry-run", "--diff", "--json").out)["diff"]


def test_the_prompt_offers_the_patch_and_asks_again(repo):
    changed(repo)
    with Screen(["git", "--no-pager", "snap", "rewind", "pre"], repo.path) as screen:
        screen.until("[y/N]")
        screen.type("d\n")
        assert "+three" in screen.until("[y/N]")
        assert repo.exists("new.txt")
        screen.type("y\n")
        screen.finish()
    assert not repo.exists("new.txt")
