import pytest

from tests.share.sharing import blob_entry, edit_record, fetch, notes, push, put_on_shelf, refs, save
from tests.support import Repo, refusal

LOG = "refs/snapshots/bad/log"


@pytest.fixture
def twin(repo, session):
    """A copy of the folder, which takes the session for its own too."""
    repo.sh("cp -r . ../twin")
    return Repo(repo.path.parent / "twin")


def test_the_newer_copy_wins(repo, session, other):
    push(repo, bundle="../old.bundle")
    assert fetch(other, "../old.bundle") == {"S": "new"}
    repo.write("a", "more\n")
    session.post()
    push(repo)
    arrivals = [fetch(other, source)["S"] for source in (None, None, "../old.bundle")]
    assert arrivals == ["updated", "up-to-date", "behind"]
    assert other.git("show", "snapshots/S/post:a") == "more"
    session.checkpoint(message="later")
    push(repo)
    assert push(other, "S") == {"S": "behind"}


def test_a_fetched_session_is_read_only_and_never_the_default(repo, session, other):
    push(repo), fetch(other)
    refusal("session-read-only", other.snaps.session("S").checkpoint)
    refusal("no-session", other.snaps.plan_push)
    assert other.snaps.session().checkpoint().session != "S"


@pytest.mark.parametrize("shelf", ["the same", "another"])
def test_diverged_copies_are_refused_both_ways(repo, session, twin, shelf):
    session.checkpoint(message="here")
    copy = twin.snaps.session("S")
    for _ in range(2):
        copy.checkpoint(message="there") if shelf == "the same" else copy.backup("a")
    push(twin)
    before = repo.git("for-each-ref")
    assert "diverged  S" in repo.snap("fetch", code=1).out
    assert repo.git("for-each-ref") == before
    assert "git snap push --delete S" in refusal("diverged", push, repo).hint
    push(repo, "S", delete=True)
    assert push(repo) == {"S": "new"}
    copy.purge()
    assert fetch(twin, include_purged=True) == {"S": "new"}


def test_a_session_that_a_copy_went_on_with_becomes_read_only(repo, session, twin):
    twin.snaps.session("S").checkpoint(message="there")
    push(twin)
    assert fetch(repo) == {"S": "updated"}
    refusal("session-read-only", session.checkpoint)


def test_a_header_that_claims_to_be_far_ahead_takes_no_record_of_ours(repo, session, origin):
    push(repo)
    kept = session.checkpoint(message="only here").id
    edit_record(origin, "refs/snapshots/S/log", "session.msgpack", seq=1000, writes=1000)
    assert fetch(repo) == {"S": "diverged"}
    assert session.show(kept).id == kept


def test_a_purged_session_stays_purged(repo, session, other):
    save(session)
    push(repo), fetch(other)
    other.snaps.session("S").purge()
    assert fetch(other) == {"S": "purged"}
    assert (refs(other), notes(other)) == ([], "")
    assert fetch(other, include_purged=True) == {"S": "new"}


def test_only_the_named_sessions(repo, other):
    repo.snaps.pre("one"), repo.snaps.pre("two")
    push(repo, all_sessions=True)
    assert fetch(other, sessions=["two"]) == {"two": "new"}
    refusal("session-not-found", fetch, other, sessions=["three"])


def newer_format(origin):
    edit_record(origin, LOG, "session.msgpack", format=2)


def garbage_record(origin):
    put_on_shelf(origin, LOG, "20260101T000000-abcdef.msgpack", blob_entry(origin, "garbage"))


def dot_git(origin):
    put_on_shelf(origin, LOG, ".git", blob_entry(origin, "POISON\n"))


def not_a_commit(origin):
    origin.git("update-ref", LOG, origin.git("rev-parse", f"{LOG}^{{tree}}"))


def lost_object(origin):
    oid = origin.git("rev-parse", f"{LOG}:session.msgpack")
    (origin.path / "objects" / oid[:2] / oid[2:]).unlink()


@pytest.mark.parametrize("spoil", [newer_format, garbage_record, dot_git, not_a_commit, lost_object])
def test_a_bad_session_stops_no_other_and_leaves_nothing(repo, origin, other, spoil):
    repo.snaps.pre("bad"), repo.snaps.pre("good")
    push(repo, all_sessions=True)
    spoil(origin)
    result = other.snaps.fetch()
    status = "newer-format" if spoil is newer_format else "damaged"
    assert [(t.session, t.status) for t in result.sessions] == [("bad", status), ("good", "new")]
    assert not result.ok and refs(other) == ["good/log", "good/pre"]
    assert not other.has_blob("POISON\n")
    other.assert_healthy()


def test_a_ref_name_in_a_bundle_is_never_read_as_a_refspec(repo, session, other):
    push(repo, bundle="../s.bundle")
    bundle, log = repo.path.parent / "s.bundle", repo.git("rev-parse", "snapshots/S/log")
    odd = "".join(f"\n{log} refs/snapshots/{name}" for name in ("x", "x:branch/log", "\x1b[2J\t/log"))
    bundle.write_bytes(bundle.read_bytes().replace(b"\n\nPACK", odd.encode() + b"\n\nPACK"))
    before = other.users_state()
    said = other.snap("fetch", "../s.bundle", code=1).out
    assert said.count("damaged") == 2 and "\x1b" not in said
    assert other.users_state() == before and refs(other) == ["S/log", "S/pre"]


def test_control_characters_do_not_reach_the_terminal(repo, other):
    session = repo.snaps.pre("S", message="goal \x1b]0;title\x07")
    repo.write("new\x1b[2J", "x")
    save(session, "## Goal\nClear \x9b2J and \x1b[2J the screen.\n")
    push(repo)
    said = other.snap("fetch").out + other.snap("resume", "S", "--yes").out + notes(other)
    assert "the screen" in said and not set(said) & set("\x1b\x07\x9b")


def test_plain_git_moves_sessions_too(repo, session, other):
    commit = repo.commit("work")
    save(session)
    report = session.post().to_json()
    repo.git("push", "-q", "origin", "main", "refs/snapshots/*:refs/snapshots/*")
    third = repo.clone("third")
    other.git("fetch", "-q", "origin", "refs/snapshots/*:refs/snapshots/*")
    assert fetch(third) == {"S": "new"}
    for clone in (other, third):
        assert clone.snaps.session("S").report().to_json() == report
        assert clone.snaps.why(commit).session == "S"
    refusal("session-read-only", other.snaps.session("S").checkpoint)
    assert fetch(other) == push(repo) == {"S": "up-to-date"}


@pytest.mark.parametrize("option", ["--depth=1", "--filter=blob:none", "--filter=tree:0"])
def test_shallow_and_partial_clones(repo, origin, option):
    origin.git("config", "uploadpack.allowFilter", "true")
    session = repo.snaps.pre("S")
    repo.write("new", "work\n")
    session.backup("a")
    save(session)
    push(repo)
    repo.sh("echo later > a; git commit -qam later; git push -q")
    thin = repo.clone("thin", option, source=origin.path.as_uri())
    assert fetch(thin) == {"S": "new"}
    fetched = thin.snaps.session("S")
    assert fetched.read(fetched.records(kind="backup")[0].id) == b"a\n"
    assert fetched.report().files_added == ("new",)
    thin.snaps.pre("back")
    thin.write("b", "from the thin clone\n")
    assert push(thin, bundle="../thin.bundle") == push(thin) == {"back": "new"}
    assert fetch(repo, "../thin.bundle") == {"back": "new"}
    thin.assert_healthy()


def test_a_session_from_a_shallow_clone_whose_history_is_not_here(repo):
    repo.sh("git commit -q --allow-empty -m second; git push -q; git init -q ../empty")
    shallow = repo.clone("shallow", "--depth=1", source=(repo.path.parent / "origin.git").as_uri())
    shallow.snaps.pre("S")
    empty = Repo(repo.path.parent / "empty")
    assert fetch(empty, shallow.path) == {"S": "damaged"}
    assert refs(empty) == []
    empty.assert_healthy()


def test_a_session_that_was_reopened_loses_its_post_everywhere(repo, snaps, session):
    from gitsnap.store.lookup import named_session
    from gitsnap.store.write import writing

    session.post()
    snaps.apply(session.plan_push())
    clone = repo.clone("reopened")
    clone.snaps.fetch()
    with repo.opened() as opened, writing(named_session(opened, "S")) as write:
        write.update(ended=None, post=None)
        write.shelf("log")
    snaps.apply(session.plan_push())
    clone.snaps.fetch()
    assert (
        clone.git("for-each-ref", "refs/snapshots/S/post") == repo.git("ls-remote", "origin", "*/post") == ""
    )
