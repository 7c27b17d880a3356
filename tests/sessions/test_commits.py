import pytest

EXPIRE = "git reflog expire --expire=now --all"


def subjects(report):
    return sorted(commit.partition(" ")[2] for commit in report.commits)


@pytest.mark.parametrize("recorded", ["git snap checkpoint", "true"])
def test_commits_survive_an_expired_reflog(repo, session, recorded):
    repo.sh(f"echo 1 > a; git commit -qam one; {recorded}; {EXPIRE}; echo 2 > a; git commit -qam two")
    assert subjects(session.post()) == ["one", "two"]


def test_a_recorded_commit_by_another_identity_survives_too(repo, session):
    repo.sh("echo 1 > a; git commit -qam one --date=2001-01-01T00:00:00; git snap checkpoint")
    repo.sh(f"{EXPIRE}; echo 2 > a; git commit -qam two")
    assert subjects(session.post()) == ["one", "two"]


def test_a_rebase_that_resets_dates_keeps_only_the_sessions_commit(repo):
    repo.sh("echo older > b; git commit -qam wip --date=2001-01-01T00:00:00")
    session = repo.snaps.pre("S")
    repo.sh(
        "echo mine > a; git commit -qam wip --date=2002-01-01T00:00:00; git rebase -q --ignore-date HEAD~2"
    )
    assert [commit[:7] for commit in session.post().commits] == [repo.git("rev-parse", "HEAD")[:7]]
