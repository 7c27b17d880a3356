import pytest

from tests.restore.restoring import not_covered, record_everything, rewind, undo

DEEP = "e/" * 1100


@pytest.fixture(autouse=True)
def _remove_what_pytest_cannot(repo):
    yield
    repo.sh("rm -rf e a")


@pytest.mark.slow
def test_a_deep_file_is_deleted_and_comes_back(repo, session):
    session.backup(f"{DEEP}f")
    repo.sh(f"echo e/ > .git/info/exclude; mkdir -p {DEEP}; echo x > {DEEP}f")
    assert rewind(repo, None, last=1).deleted == (f"{DEEP}f",) and not repo.exists("e")
    undo(repo)
    assert repo.read(f"{DEEP}f") == "x\n"


@pytest.mark.slow
def test_a_deep_folder_gives_way_to_a_file_only_when_empty(repo, session):
    repo.sh(f"echo e/ > .git/info/exclude; rm a; mkdir -p a/{DEEP}; echo x > a/{DEEP}f")
    assert not_covered(rewind(repo)) == {"a"}
    repo.sh(f"rm a/{DEEP}f")
    assert rewind(repo).written == ("a",)


@pytest.mark.slow
def test_a_snapshot_that_holds_a_deep_file_gives_it_back(repo, session):
    repo.sh(f"mkdir -p {DEEP}; echo x > {DEEP}f")
    record_everything(repo)
    repo.sh("rm -r e")
    rewind(repo)
    assert repo.read(f"{DEEP}f") == "x\n"


@pytest.mark.slow
def test_deep_ignore_rules_do_not_stop_a_plan(repo, session):
    repo.sh(f"echo f > .gitignore; mkdir -p {DEEP}; touch {DEEP}f {DEEP}.gitignore")
    assert session.plan_rewind("pre").no_longer_ignored == (f"{DEEP}f",)
