"""A purge says what it takes for good, and what it leaves."""

import pytest

pytestmark = pytest.mark.slow


def test_it_names_the_backups_that_a_purged_file_still_has(repo):
    session = repo.snaps.pre("S")
    repo.sh("echo private >notes; git snap checkpoint -m in; git snap backup notes a; rm notes")
    record = repo.snap("show", "last", "--json").json["id"]
    repo.sh("git snap checkpoint -m out")
    plan = session.plan_purge(records=[record])
    (warning,) = plan.warnings
    assert warning.startswith("backups of notes stay")
    repo.snaps.apply(plan)
    repo.sh(f"{warning.partition(': ')[2]} --yes")
    assert repo.snaps.plan_push().backups == ("a",)


def test_it_names_uncommitted_work_that_a_rewind_took_away(repo):
    session = repo.snaps.pre("S")
    repo.sh("echo kept >kept; git add kept; git commit -qm kept; echo work >work")
    repo.sh("git snap test --at pre --yes -- true")
    assert not session.plan_purge().warnings
    repo.sh("git snap rewind pre --yes")
    (warning,) = session.plan_purge().warnings
    assert "took away, in work;" in warning
    repo.sh(f"{warning.partition(': ')[2]} --yes")
    assert repo.read("work") == "work\n" and not session.plan_purge().warnings
