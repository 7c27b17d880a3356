"""A session with more commits than one record lists."""

import pytest

from gitsnap.history.authors import read_courses
from gitsnap.store.catalog import read_catalog
from tests.survival.damage import object_file

pytestmark = pytest.mark.slow


def commits(first, last):
    return f"for n in $(seq {first} {last}); do echo $n >> a; git commit -qam step-$n; done"


def subjects(texts):
    return [text.partition(" ")[2] for text in texts]


def steps(first, last):
    return [f"step-{number}" for number in range(first, last + 1)]


def shelved_lists(repo):
    rows = (row.split() for row in repo.git("ls-tree", "snapshots/S/log").splitlines())
    return [oid for _, _, oid, name in rows if name.endswith(".commits")]


def test_each_turn_has_its_own_commits_here_and_in_a_clone(repo, session):
    for first, last in ((1, 60), (61, 66), (67, 70), (71, 90)):
        repo.turn("S", commits(first, last))
    repo.turn("S", "git commit -q --amend -m amended")
    repo.turn("S", f"git reset -q --hard HEAD~20; {commits(91, 92)}")
    expected = [steps(1, 60), steps(61, 66), steps(67, 70), steps(71, 90), ["amended"], steps(91, 92)]
    lists = shelved_lists(repo)
    assert (len(lists), len(set(lists))) == (5, 2)

    repo.snap("push", "--yes")
    clone = repo.clone("clone")
    clone.snap("fetch")
    for reader in (repo, clone):
        rows = reader.snap("log", "S", "--json").json[::-1]
        assert [subjects(row["commits"]) for row in rows] == expected
        assert reader.snap("report", "S", "--json").json["commitCount"] == 72
        assert reader.snaps.fsck().problems == ()


def test_why_weighs_all_commits_of_an_open_session(repo, session):
    repo.turn("S", commits(1, 70))
    with repo.opened() as opened:
        [(_, course)] = read_courses(opened.shared.objects, read_catalog(opened.shared), ["S"])
    assert [own.oid for own in course.history.commits] == repo.git("rev-list", "-70", "HEAD").split()


def test_a_repair_keeps_the_checkpoints_whose_list_is_lost(repo, session):
    repo.sh(commits(1, 70))
    for name in ("one", "two"):
        repo.write("draft", name)
        session.checkpoint(message=name)
    object_file(repo, shelved_lists(repo)[0]).unlink()
    assert len(repo.snaps.fsck(repair=True).problems) == 1
    assert repo.snaps.fsck().problems == ()
    assert [repo.snap("show", f"S/{name}:draft").out for name in ("one", "two")] == ["one", "two"]
    assert repo.snap("report", "S", "--json").json["commitCount"] == 70
    repo.assert_healthy()


def test_the_commits_of_a_lost_list_do_not_pass_to_the_next_turn(repo, session):
    repo.turn("S", commits(1, 70))
    [lost] = shelved_lists(repo)
    repo.turn("S", commits(71, 90))
    object_file(repo, lost).unlink()
    repo.snaps.fsck(repair=True)
    assert subjects(repo.snap("log", "S", "--json").json[0]["commits"]) == steps(71, 90)


def test_the_first_release_finds_all_commits_in_a_post(repo, session):
    repo.turn("S", commits(1, 70))
    session.post()
    post = repo.snap("show", "S/post", "--json").json["id"]
    record = repo.run("git", "show", f"snapshots/S/log:{post}.msgpack").out
    assert record.count("step-") == 70


def test_the_gate_reads_the_list_and_a_purge_takes_it_along(repo, session):
    token = "ghp_" + "aB3dE5gH7j" * 3 + "K9mN1p"
    repo.sh(f"git commit -q --allow-empty -m 'use {token}'; {commits(1, 70)}; git reset -q --soft HEAD~71")
    repo.git("branch", "kept", "ORIG_HEAD")
    checkpoint = session.checkpoint(message="many")
    repo.git("branch", "-qD", "kept")
    session.checkpoint(message="none")
    assert f"S/{checkpoint.id[-6:]}" in repo.snap("push", "--yes", code=None).err
    repo.snap("purge", "S", "--record", checkpoint.id, "--yes")
    assert shelved_lists(repo) == []
    repo.snap("push", "--yes")
