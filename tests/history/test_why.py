import pytest

from tests.support import BRIEF, refusal


@pytest.fixture
def commit(repo, session):
    repo.sh("echo mine >> a")
    made = repo.commit("add a line")
    session.save(session.draft(BRIEF), unattended=True), session.post()
    return made


@pytest.mark.parametrize("target", ["HEAD", "a", "a:2"])
def test_a_commit_a_file_and_a_line_lead_to_the_reasoning(snaps, commit, target):
    why = snaps.why(target)
    assert (why.commit, why.session, why.goal) == (commit, "S", "Make login survive a lost token.")
    assert why.decided[0].reason == "a second failure is never transient"


def test_what_no_session_made_says_so(repo, snaps, commit):
    assert (snaps.why("a:1").subject, snaps.why("a:1").session) == ("first", None)
    assert "none that was recorded" in repo.snap("why", "c", cwd="d").out


def test_uncommitted_lines_and_commits_of_an_open_session(repo, snaps, commit):
    snaps.pre("T", message="the new goal")
    repo.sh("echo newer >> a")
    why = snaps.why("a:3")
    assert (why.commit, why.session, why.goal) == (None, "T", "the new goal")
    repo.commit("not in any snapshot yet")
    assert snaps.why("a:3").session == "T"


def test_it_still_answers_after_an_amend_and_a_rebase(repo, snaps, commit):
    repo.snap("install", "git")
    repo.git("commit", "-q", "--amend", "-m", "reworded")
    repo.sh(
        "git switch -qc base HEAD~; echo x > b; git commit -qam base; git switch -q main; git rebase -q base"
    )
    why = snaps.why("a:2")
    assert (why.subject, why.session) == ("reworded", "S") and "session S" in repo.git("log", "-1")


def test_it_answers_without_notes(repo, snaps, commit):
    repo.git("update-ref", "-d", "refs/notes/snapshots")
    assert snaps.why(commit).session == "S"


@pytest.mark.parametrize("target", ["nothing", "a:99", "a:0", "--all"])
def test_unknown_targets_are_refused(snaps, commit, target):
    refusal("target-not-found", snaps.why, target)


def test_work_that_was_committed_after_the_post_leads_to_its_session(repo):
    session = repo.snaps.pre("night")
    repo.sh("echo agent >> a; echo agent >> b")
    session.post()
    repo.git("commit", "-qm", "by hand", "a")
    assert (repo.snaps.why("a:2").session, repo.snaps.why("HEAD").session) == ("night", "night")
    repo.snaps.pre("morning")
    repo.sh("echo own >> d/c; git commit -qam both")
    answers = [repo.snaps.why(target).session for target in ("b:2", "d/c:2", "HEAD", "a:1")]
    assert answers == ["night", "morning", "morning", None]
