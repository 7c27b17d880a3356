"""A file that git ignored does not leave because its rule was lost."""

import sys

import pytest

from gitsnap.sessions import moved_in
from gitsnap.share import archives
from tests.share.sharing import everything_in, push
from tests.steps.agent import Agent
from tests.support import needs_lfs

pytestmark = pytest.mark.slow

DATA = "mkdir data; echo CUSTOMERS > data/list.csv"
COMMITTED = "echo data/ > .gitignore; git add .gitignore; git commit -qm rules; git push -q"


def found(repo, **options):
    return [(finding.rule, finding.path) for finding in repo.snaps.plan_push(**options).findings]


@pytest.mark.parametrize("in_next_session", [False, True])
@pytest.mark.parametrize(
    ("rule", "loss"),
    [
        (COMMITTED, "echo '*.pyc' > .gitignore"),
        (COMMITTED, "git rm -q .gitignore; git commit -qm gone"),
        ("echo '*.csv' > data/.gitignore", "rm data/.gitignore; git add -A"),
        ("mkdir -p .git/info; echo data > .git/info/exclude", ": > .git/info/exclude"),
    ],
    ids=["overwritten", "loss committed", "staged", "exclude"],
)
def test_the_gate_stops_it(repo, rule, loss, in_next_session):
    repo.sh(f"{DATA}; {rule}")
    session = repo.snaps.pre("S")
    repo.sh(f"{loss}; echo new > new")
    if in_next_session:
        session.post()
        repo.snaps.pre("T")
    for _ in ("cold", "from the cache"):
        assert found(repo) == [("ignored or unseen earlier", "data/list.csv")]


def test_a_commit_of_the_session_does_not_exempt_it_but_the_user_can(repo, origin):
    repo.sh(f"{DATA}; {COMMITTED}")
    repo.snaps.pre("S")
    repo.sh("rm .gitignore; git add -A; git commit -qm all")
    assert "data/list.csv" in repo.run("git", "snap", "push", "--yes").err
    assert "CUSTOMERS" not in everything_in(origin)
    assert not found(repo, allow=["data"])
    repo.sh("git push -q; echo more >> data/list.csv")
    assert not found(repo)


def test_the_hints_get_the_rest_through(repo, origin):
    repo.sh(f"{DATA}; {COMMITTED}")
    repo.snaps.pre("S")
    repo.sh("rm .gitignore; echo sent > new")
    first, second, *_ = repo.snaps.plan_push().advice
    assert first.startswith("git may have ignored it") and "ignore it in .gitignore" in first
    repo.sh(f"git checkout -q .gitignore; {second.partition(': ')[2]} --yes")
    push(repo)
    sent = everything_in(origin)
    assert "sent\n" in sent and "CUSTOMERS" not in sent


@pytest.mark.parametrize(
    ("rule", "loss", "path"),
    [
        ("echo '*' > data/.gitignore", "rm data/.gitignore", "data/list.csv"),
        (COMMITTED, "mv data moved", "moved/list.csv"),
        (COMMITTED, "mv data/list.csv .", "list.csv"),
    ],
    ids=["self-ignoring folder", "moved folder", "moved file"],
)
def test_a_file_that_was_there_unseen_is_stopped(repo, rule, loss, path):
    repo.sh(f"{DATA}; {rule}; mkdir seen; echo seen > seen/x; sleep 0.1")
    repo.snaps.pre("S")
    repo.sh(f"{loss}; mv seen renamed; echo new > new")
    assert [finding.path for finding in repo.snaps.plan_push().findings] == [path]


@pytest.mark.parametrize(
    ("move", "then"),
    [
        ("mv data moved", "mv moved data"),
        ("mkdir moved; mv data/list.csv moved", "git snap rewind pre --yes"),
        ("mv data moved", "echo more >> moved/list.csv"),
        ("mv data moved; git add moved; git commit -qm in", "git rm -qr moved; git commit -qm out"),
    ],
    ids=["moved back", "rewound", "edited", "committed and removed"],
)
def test_a_moved_file_is_stopped_whatever_became_of_it(repo, move, then):
    repo.sh(f"{DATA}; {COMMITTED}; echo seen > seen; sleep 0.1")
    repo.snaps.pre("S")
    repo.sh(f"{move}; mv seen renamed; git snap checkpoint; {then}; rm -f renamed")
    assert found(repo) == [("ignored or unseen earlier", "moved/list.csv")]


def test_a_file_that_an_earlier_session_moved_is_stopped(repo):
    repo.sh(f"{DATA}; {COMMITTED}; echo seen > seen; sleep 0.1; git snap pre first")
    repo.sh("mv data/list.csv list.csv; mv seen renamed; echo new > new; git snap post")
    repo.sh("git snap pre second; echo more >> list.csv; git snap post; git snap pre third")
    assert found(repo) == [("ignored or unseen earlier", "list.csv")]


def test_a_file_that_is_moved_and_edited_in_one_turn_is_stopped(repo):
    repo.sh(f"{DATA}; {COMMITTED}; sleep 0.1")
    agent = Agent(repo)
    agent.prompt(), agent.shell("mv data/list.csv list.csv; mv a renamed")
    agent.write("list.csv", "CUSTOMERS\nmore\n"), agent.write("renamed", "edited\n"), agent.stop()
    assert found(repo) == [("ignored or unseen earlier", "list.csv")]


def test_keep_warns_of_a_moved_file_that_has_gone(repo):
    repo.sh(f"{DATA}; {COMMITTED}; sleep 0.1")
    repo.snaps.pre("S")
    repo.sh("mv data moved; git snap checkpoint -m in; rm -r moved; git snap checkpoint -m out")
    shown = repo.run("git", "snap", "keep", "--branch", "k", "--yes").out
    assert any(line.startswith("warning") and "moved/list.csv" in line for line in shown.splitlines())


def test_the_refusal_allows_that_it_came_from_outside(repo):
    repo.sh("echo logo >../logo; sleep 0.1; git snap pre S; mv ../logo .")
    assert "or it was moved in from outside the work tree" in repo.snap("push", "--yes", code=1).err
    assert not found(repo, allow=["logo"])


def test_an_old_time_alone_stops_nothing(repo):
    repo.sh("echo packed > packed; tar cf ../old.tar packed; rm packed; echo a > a; echo b > b; sleep 0.1")
    repo.snaps.pre("S")
    repo.sh("tar xf ../old.tar; mv a a.orig; cp a.orig a; mv b edited; echo more >> edited")
    assert not found(repo)


def test_an_unseen_file_in_a_nested_repository_is_stopped(repo):
    repo.sh(f"git init -q nest; cd nest; {DATA}; echo data > .gitignore; git add .; git commit -qm rules")
    repo.sh("git config snap.trust $PWD/nest")
    repo.snaps.pre("S")
    repo.sh("rm nest/.gitignore")
    assert [path for _, path in found(repo, recurse_submodules=True)] == ["nest/data/list.csv"]


@pytest.mark.parametrize("then", ["true", "git snap checkpoint; rm list.csv"])
@pytest.mark.parametrize("between_sessions", [False, True])
def test_a_file_that_is_moved_and_edited_unseen_is_stopped(repo, between_sessions, then):
    repo.sh(f"{DATA}; {COMMITTED}; seq 9 >split.py; seq 20 29 >old.md; sleep 0.1; git snap pre first")
    repo.sh("git snap post" if between_sessions else "true")
    repo.sh("mv data/list.csv .; echo more >>list.csv; echo new >new")
    repo.sh(
        "mv split.py part.py; echo 10 >>part.py; echo import part >split.py; mv old.md new.md; echo >new.md"
    )
    repo.sh("git snap pre second" if between_sessions else "true")
    repo.sh(then)
    assert found(repo) == [("ignored or unseen earlier", "list.csv")]
    repo.sh("git snap post; git snap pre third")
    assert len(found(repo)) == (then == "true")


@pytest.mark.parametrize("add", ["git add", "git add -N"])
def test_so_is_one_that_is_staged(repo, add):
    repo.sh(f"{DATA}; {COMMITTED}; sleep 0.1; git snap pre S")
    repo.sh(f"mv data/list.csv .; echo more >>list.csv; {add} list.csv")
    assert found(repo) == [("ignored or unseen earlier", "list.csv")]


def test_so_is_one_that_took_the_place_of_a_file_that_the_session_committed(repo):
    repo.sh(f"{DATA}; {COMMITTED}; sleep 0.1; git snap pre S; echo new >new; git add new; git commit -qm new")
    repo.sh("git snap checkpoint; mv data/list.csv new; git snap checkpoint; git checkout -q new")
    assert found(repo) == [("ignored or unseen earlier", "new")]


def test_a_snapshot_does_not_look_for_edited_files_in_pre(repo, session, monkeypatch):
    repo.sh("echo more >>a; echo more >>d/c")
    monkeypatch.delattr(moved_in, "stored_state")
    assert session.checkpoint()


LONG = "seq 99 >data/list.csv; sleep 0.1"
LFS = "git lfs install --local; git lfs track '*.csv'"


@pytest.mark.parametrize(
    "steps",
    [
        f"{LONG}; git snap pre S; cp -r data copy",
        f"{LONG}; git snap pre S; cp -a data copy; git snap checkpoint; rm -r copy",
        f"{LONG}; cp -a data copy; git snap pre S",
        f"git snap pre S; {LONG}; cp -r data copy; git add copy; git commit -qm copy",
        f"{LONG}; cp -al data copy; git snap pre S",
        pytest.param(f"{LFS}; {LONG}; git snap pre S; cp -r data copy", marks=needs_lfs),
        pytest.param(f"{LFS}; {LONG}; cp -r data copy; git snap pre S", marks=needs_lfs),
    ],
    ids=[
        "copied",
        "removed since",
        "before the session",
        "both in the session",
        "linked",
        "LFS",
        "LFS before",
    ],
)
def test_a_copy_of_an_ignored_file_is_stopped(repo, steps):
    repo.sh(f"{DATA}; {COMMITTED}; {steps}")
    assert found(repo) == [("a copy of data/list.csv", "copy/list.csv")]


def test_a_copy_of_a_source_passes_though_a_build_copied_it_first(repo):
    repo.sh(f"{DATA}; {COMMITTED}; git snap pre S; seq 80 >source; sleep 0.1; cp source data")
    repo.sh("sleep 0.1; cp source second")
    assert not found(repo)


@needs_lfs
def test_so_does_a_source_in_lfs_and_a_committed_one_that_a_build_linked(repo):
    repo.sh(f"{DATA}; {COMMITTED}; {LFS}; git snap pre S; seq 80 >new.csv; seq 70 >a; sleep 0.1")
    repo.sh("cp new.csv data; ln a data")
    assert not found(repo)


def test_ordinary_twins_of_ignored_files_pass(repo):
    repo.sh(
        f"{DATA}; {COMMITTED}; mkdir data/node_modules; seq 50 >data/node_modules/x; seq 60 >data/LICENSE"
    )
    repo.sh(
        "touch data/empty; echo {} >data/tiny; seq 70 >early; sleep 0.1; cp -p early data; git snap pre S"
    )
    repo.sh("cp data/node_modules/x data/LICENSE data/empty data/tiny .; seq 80 >late; seq 90 >edited")
    repo.sh("sleep 0.1; cp -p late edited data; git snap checkpoint; echo more >>edited")
    assert not found(repo)
    repo.sh("git stash -qu; git stash pop -q")
    assert not found(repo)


@pytest.mark.parametrize("site", ["public", "docs/_site"])
def test_a_new_file_that_a_build_linked_into_its_site_passes(repo, site):
    repo.sh(f"echo {site} >.gitignore; git snap pre S; seq 80 >new.css; mkdir -p {site}; ln new.css {site}")
    assert not found(repo)
    repo.sh("git snap post; git snap pre T")
    assert not found(repo)


@pytest.mark.parametrize(
    ("before", "then"),
    [
        ("true", "true"),
        ("echo more >>a", "true"),
        ("true", "git commit -qam over"),
        ("true", "git snap checkpoint; git checkout -q a"),
        ("true", "git snap post; git snap pre T"),
    ],
    ids=["clean", "edited before", "committed", "taken back", "next session"],
)
def test_a_file_that_was_moved_over_a_recorded_one_is_stopped(repo, before, then):
    repo.sh(f"{DATA}; {COMMITTED}; {before}; sleep 0.1; git snap pre S; mv data/list.csv a; {then}")
    assert found(repo) == [("an older file that took its place", "a")]
    assert not found(repo, allow=["a"])


def test_recorded_files_may_be_moved_over_each_other_or_converted(repo):
    repo.sh("seq 9 >one; echo PLAIN >two; git add two; git commit -qm two; echo more >>two; sleep 0.1")
    repo.sh("git snap pre S; mv one a; chmod +x d/c; echo 'two filter=up' >.gitattributes")
    repo.sh("git config filter.up.clean 'tr a-z A-Z'")
    assert not found(repo)


@pytest.mark.parametrize(
    "pack",
    [
        "tar cf packed data a",
        "tar czf packed data a",
        "tar czf - data | head -c -8 >packed",
        "gzip <data/list.csv >packed",
        f"{sys.executable} -m zipfile -c packed a data",
    ],
    ids=["tar", "tar.gz", "cut short", "gzip", "zip"],
)
@pytest.mark.parametrize("order", ["git snap pre S; {}", "{}; git snap pre S"])
def test_an_archive_of_an_ignored_file_is_stopped(repo, pack, order):
    repo.sh(f"{DATA}; {COMMITTED}; {LONG}; {order.format(pack)}")
    assert found(repo) == [("a copy of data/list.csv", "packed")]


def test_archives_of_sources_and_ones_that_were_unpacked_or_are_broken_pass(repo):
    repo.sh(f"{DATA}; {COMMITTED}; seq 50 >x; tar czf given x; rm x; seq 60 >old; sleep 0.1")
    repo.sh("tar xf given -C data; cp old data; sleep 0.1; git snap pre S; seq 70 >new; sleep 0.1")
    repo.sh(r"cp new data; sleep 0.1; tar czf sources old new; printf 'PK\3\4' >zip; printf '\37\213?' >gz")
    assert not found(repo)


def test_a_zip_member_past_the_limit_is_not_unpacked(repo, monkeypatch):
    monkeypatch.setattr(archives, "_MOST_BYTES", 1000)
    repo.sh(f"seq 999 >large; echo small >small; {sys.executable} -m zipfile -c packed large small")
    assert list(archives.unpacked((repo.path / "packed").read_bytes())) == [b"small\n"]


ENV = r"printf 'DB=postgres\nDB_PASS=postgres\nAPI_KEY=%s\nJWT_SECRET=dev-only-change-it\n' "
OLD_ENV = f"{ENV} correct-horse >.env; echo TOKENIZER=bert-base-uncased >>.env; sleep 0.1"


@pytest.mark.parametrize(
    ("command", "path"),
    [
        ("sed s/DB/PG/ .env >conf", "conf"),
        ("sed s/postgres// .env >.env.example", ".env.example"),
        ("echo 'login(\"correct-horse\")' >>a", "a"),
        ("mv .env conf; sed -i s/DB/PG/ conf", "conf"),
    ],
    ids=["edited copy", "half redacted", "in code", "moved and rewritten"],
)
def test_a_password_from_a_secret_like_file_is_stopped(repo, command, path):
    repo.sh(OLD_ENV)
    agent = Agent(repo)
    agent.prompt(), agent.shell(command), agent.stop()
    assert found(repo) == [("a password from .env", path)]


def test_so_is_one_that_an_earlier_session_spread_until_it_is_committed(repo):
    repo.sh(f"{OLD_ENV}; git snap pre S; echo correct-horse >>a; git snap post; git snap pre T")
    assert found(repo) == [("a password from .env", "a")]
    repo.sh("git commit -qam meant; git snap post; git snap pre U")
    assert not found(repo)


@pytest.mark.parametrize(
    "steps",
    [
        f"{OLD_ENV}; git snap pre S; sed s/correct-horse// .env >.env.example",
        f"echo key=correct-horse >b; {OLD_ENV}; git snap pre S; echo correct-horse >>a",
        f"git snap pre S; {OLD_ENV}; echo correct-horse >compose.yml; git snap post; git snap pre T",
        f"{OLD_ENV}; git snap pre S; echo correct-horse >>a; git commit -qam up; git push -q; echo more >>a",
    ],
    ids=["redacted", "the project's default", "made up in the session", "the other side has it"],
)
def test_ordinary_settings_from_a_secret_like_file_pass(repo, steps):
    repo.sh(steps)
    assert not found(repo)


def test_the_path_of_a_key_is_no_password(repo):
    repo.sh(f"{ENV} keys/signing.pem >.env; sleep 0.1; git snap pre S; echo see keys/signing.pem >>a")
    assert not found(repo)
