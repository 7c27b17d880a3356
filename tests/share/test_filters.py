"""A filter may encrypt, so no push sends what it has not seen."""

import pytest

from tests.share.sharing import everything_in, push

pytestmark = pytest.mark.slow

CRYPT = "git config filter.crypt.clean 'tr A-Z N-ZA-M'; git config filter.crypt.smudge 'tr A-Z N-ZA-M'"
NO_CRYPT = "git config --remove-section filter.crypt"
RULE = "echo 'vault filter=crypt' > .gitattributes"
COMMITTED = f"{CRYPT}; {RULE}; seq -f 'PLAIN-%g' 2 > vault; git add .; git commit -qm vault"


@pytest.mark.parametrize(
    ("before", "during", "after"),
    [
        (COMMITTED, "rm .gitattributes", "true"),
        (COMMITTED, "echo '* text=auto' > .gitattributes", RULE),
        (COMMITTED, ": > .gitattributes; echo PLAIN 2 > vault; git add -u", RULE),
        (CRYPT, "true", RULE),
        (COMMITTED, "git rm -q .gitattributes; git commit -qm gone", "true"),
        (f"{CRYPT}; {RULE}", "rm .gitattributes", "true"),
        (COMMITTED, NO_CRYPT, "true"),
        (COMMITTED, f"{NO_CRYPT}; echo PLAIN 3 > vault; git add -u", f"{CRYPT}; echo PLAIN 4 > vault"),
    ],
    ids=[
        "deleted",
        "overwritten",
        "staged",
        "too late",
        "loss committed",
        "never committed",
        "no config",
        "config back",
    ],
)
def test_what_was_recorded_without_its_rule_stays(repo, origin, before, during, after):
    repo.sh(before)
    session = repo.snaps.pre("S")
    repo.sh(f"{during}; echo PLAIN 3 > vault; echo sent > b")
    session.backup("vault")
    session.checkpoint()
    repo.sh(after)
    assert "vault" in repo.snap("push", "--yes").out
    sent = everything_in(origin)
    assert "sent\n" in sent and "PLAIN" not in sent


def test_what_went_through_its_filter_is_sent(repo, origin):
    repo.sh(COMMITTED)
    repo.snaps.pre("S")
    repo.write("vault", "PLAIN 2\n")
    push(repo)
    assert "CYNVA 2" in everything_in(origin)


def test_a_filter_that_was_never_set_up_withholds_no_ordinary_edit(repo, origin):
    repo.sh("echo '*.ipynb filter=strip' > .gitattributes; seq 3 > old.ipynb; git add .; git commit -qm nb")
    repo.sh("git snap pre S; echo edited >> old.ipynb; echo created > new.ipynb")
    push(repo)
    assert "3\nedited" in everything_in(origin) and origin.has_blob("created\n")


@pytest.mark.parametrize(("clean", "is_sent"), [("cat", True), ("base64", False), ("gzip -n", False)])
def test_a_rewritten_single_line_stays_only_if_it_may_have_been_encrypted(repo, origin, clean, is_sent):
    repo.sh(f"{RULE}; echo 'the first version' > vault; git -c filter.crypt.clean='{clean}' add .")
    repo.sh("git commit -qm vault; git snap pre S; echo PLAIN > vault")
    push(repo)
    assert origin.has_blob("PLAIN\n") == is_sent


def test_keep_leaves_out_what_was_recorded_without_the_config(repo):
    repo.sh(f"{COMMITTED}; git snap pre S; {NO_CRYPT}; echo PLAIN 2 > vault; echo kept > b")
    repo.sh("git snap checkpoint -m one; echo PLAIN 3 >> vault; git snap checkpoint -m two")
    repo.snap("keep", "--branch", "k", "--yes")
    assert "+kept" in repo.git("log", "-p", "k") and "PLAIN" not in repo.git("log", "-p", "k")


def test_a_backup_stays_though_the_filter_was_given_up_since(repo, origin):
    repo.sh(COMMITTED)
    session = repo.snaps.pre("S")
    repo.write(".gitattributes", "")
    session.backup("vault")
    repo.write("vault", "public\n")
    repo.commit("no secret any more")
    push(repo)
    assert "PLAIN" not in everything_in(origin)


@pytest.mark.parametrize("loss", ["rm .gitattributes", NO_CRYPT])
def test_so_it_is_in_a_nested_repository(repo, origin, loss):
    repo.sh(f"git init -q nest; cd nest; {COMMITTED}; git -C .. config snap.trust $PWD")
    repo.snaps.pre("S")
    repo.sh(f"cd nest; {loss}; echo PLAIN 2 > vault; echo sent > b")
    assert "filter was not run" in repo.snap("push", "--recurse-submodules", "--yes").out
    sent = everything_in(origin)
    assert "sent\n" in sent and "PLAIN" not in sent


@pytest.mark.parametrize(
    ("before", "during"),
    [
        ("true", "git mv vault moved; sed -i s/N/N2/ moved"),
        ("git mv vault moved", "true"),
        ("git mv vault moved; git commit -qm moved; git commit -q --allow-empty -m later", "true"),
        ("mkdir moved; mv vault moved; echo PLAIN 2 >> moved/vault", "git add -A"),
    ],
    ids=["edited", "staged before", "committed before", "same name"],
)
def test_a_file_that_was_moved_from_under_its_rule_stays(repo, origin, before, during):
    repo.sh(f"{COMMITTED.replace('vault filter', '/vault filter')}; {before}")
    session = repo.snaps.pre("S")
    repo.sh(f"{during}; echo sent > b")
    session.backup("moved/vault" if "mkdir" in before else "moved")
    assert "without what is private or skipped: moved" in repo.snap("push", "--yes").out
    sent = everything_in(origin)
    assert "sent\n" in sent and "PLAIN" not in sent


def test_a_file_that_was_moved_under_its_rule_is_sent(repo, origin):
    repo.sh(COMMITTED)
    repo.snaps.pre("S")
    repo.sh("mkdir moved; git mv vault moved; echo PLAIN 2 > moved/vault")
    push(repo)
    assert "CYNVA 2" in everything_in(origin)
