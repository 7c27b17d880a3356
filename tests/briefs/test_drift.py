import pytest

from tests.support import BRIEF, Repo


@pytest.fixture
def saved(repo, session):
    repo.commit("second")
    repo.write("new", "uncommitted\n")
    session.test(["true"])
    return session.save(session.draft(BRIEF), unattended=True)


def test_committing_unchanged_work_does_not_make_it_stale(repo, snaps, saved):
    assert not snaps.brief().stale
    repo.commit("the same work")
    brief = snaps.brief()
    assert (brief.stale, len(brief.drift.commits), brief.drift.tests_outdated) == (False, 1, False)


def test_changed_files_come_first_with_those_it_mentions(repo, saved):
    repo.sh("echo x > a; echo y > d/c")
    brief = repo.snap("brief", "--json").json
    assert brief["stale"] and brief["drift"]["testsOutdated"]
    assert (brief["drift"]["files"], brief["drift"]["mentioned"]) == (["a", "d/c"], ["a"])
    drift, _, text = repo.snap("brief").out.partition("\n\n")
    assert "STALE" in drift and "2 files changed: a, d/c" in drift and text.startswith("# Brief 1")


def test_another_branch_and_rewritten_history(repo, snaps, saved):
    repo.git("commit", "-q", "--amend", "--allow-empty", "-m", "reworded")
    assert snaps.brief().drift.history_rewritten
    repo.git("switch", "-qc", "other")
    brief = snaps.brief()
    assert brief.stale and brief.drift.branch_changed and brief.drift.branch == "other"


def test_a_work_tree_without_briefs_gets_its_branchs(repo, snaps, session, saved):
    repo.git("switch", "-qc", "other")
    session.save(session.draft(BRIEF), unattended=True), session.purge()
    for branch in ("main", "other"):
        repo.git("switch", "-q", branch)
        snaps.session(branch).save(session.draft(BRIEF), unattended=True)
    repo.git("worktree", "add", "-q", "../linked", "main")
    assert (snaps.brief().session, Repo(repo.path.parent / "linked").snaps.brief().session) == (
        "other",
        "main",
    )


def test_a_size_limit_keeps_the_essentials_and_points_to_the_rest(repo, session):
    session.save(session.draft("## Orientation\n" + "Background. " * 500 + "\n\n" + BRIEF), unattended=True)
    text = repo.snap("brief", "--max-chars", "700").out
    assert len(text) <= 700 and "Background" not in text
    for essential in (
        "Brief 1",
        "lost token",
        "cover the timeout",
        "No new dependency",
        "races with logout",
        "The rest: git snap brief",
    ):
        assert essential in text


def test_with_no_brief_it_gives_the_latest_sessions_facts(repo, session):
    repo.write("a", "x\n")
    text = repo.snap("brief").out
    assert "git snap save" in text and "Session S" in text and "1 modified" in text
    assert repo.snap("brief", "--json").json is None


def test_control_characters_do_not_reach_the_terminal(repo, session):
    session.save(session.draft(BRIEF.replace("lost", "\x1b]0;x\x07\x9b")), unattended=True)
    for command in (["brief"], ["brief", "--list"], ["list", "S"], ["save", "--template"]):
        assert not {"\x1b", "\x07", "\x9b"}.intersection(repo.snap(*command).out)


def test_exporting_does_not_make_it_stale(snaps, saved):
    assert snaps.export_briefs("snapshots") and not snaps.brief().stale
