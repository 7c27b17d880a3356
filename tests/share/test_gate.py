import re
import shlex

import pytest

from tests.share.sharing import TOKEN, everything_in, push, refs, save
from tests.support import refusal

LEAK = f"one\ntoken = {TOKEN}\n"


def only_staged(repo, session):
    repo.write("config", LEAK)
    repo.sh("git add config; echo clean > config")
    session.checkpoint(message="these two share the commit of their index")
    session.checkpoint(message="if they fall in one second")
    return "github-token: config:2"


def earlier_checkpoint(repo, session):
    repo.write("config", LEAK)
    session.checkpoint()
    repo.write("config", "clean\n")
    return "github-token: config:2"


def in_post(repo, session):
    repo.write("config", LEAK)
    session.post()
    return "github-token: config:2"


def in_pre(repo, session):
    repo.write("config", LEAK)
    repo.snaps.pre("T")
    return "github-token: config:2"


def unpushed_commit(repo, session):
    repo.write("config", LEAK)
    commit = repo.commit("add")
    session.checkpoint()
    repo.write("config", "clean\n")
    repo.commit("remove it again")
    return f"github-token: config:2, in commit {commit[:12]}"


def commit_message(repo, session):
    repo.commit(f"use {TOKEN}")
    return "github-token: its message"


def brief(repo, session):
    return f"github-token: {save(session, f'## Goal{chr(10)}Log in with {TOKEN}').id}.md"


def backup(repo, session):
    return f"github-token: config:2, in S/{session.backup('config', content=LEAK.encode()).id[-6:]}"


def checkpoint_message(repo, session):
    session.checkpoint(message=f"try {TOKEN}")
    return "github-token: the checkpoint's record"


def session_message(repo, session):
    repo.snaps.pre("T", message=f"try {TOKEN}")
    return "github-token: the session's message"


def file_name(repo, session):
    repo.write(f"config/{TOKEN}", "")
    return "github-token in a file's name: (withheld)"


def secret_name(repo, session):
    repo.sh("mkdir config; echo PASSWORD=x > config/.env")
    repo.commit("settings")
    return "secret-like name: config/.env"


def ignored_since(repo, session):
    repo.write("config", "private\n")
    session.checkpoint()
    session.backup("config")
    repo.write(".gitignore", "config\n")
    return "ignored by git: config"


def follow(repo, hint):
    """As a reader would, with this file's secrets, which are all in `config`."""
    if command := re.search(r": git snap (.*)", hint):
        words = shlex.split(command[1])
        repo.snap(*words, *["--yes"] * (words[0] == "purge"))
    elif hint.startswith("take it out of the files"):
        repo.sh("git rm -rqf --cached --ignore-unmatch config; rm -rf config")
    else:
        assert hint.startswith("rewrite commit")
        follow(repo, "take it out of the files")
        repo.sh("git reset -q --soft origin/main; git commit -q --allow-empty -m rewritten")


@pytest.mark.parametrize(
    "leak",
    [
        *(only_staged, earlier_checkpoint, in_post, in_pre, unpushed_commit, commit_message, brief, backup),
        *(checkpoint_message, session_message, file_name, secret_name, ignored_since),
    ],
)
def test_a_secret_stops_the_push_and_the_hints_get_it_through(repo, session, origin, leak):
    expected = leak(repo, session)
    plan = repo.snaps.plan_push()
    error = refusal("secret-found", repo.snaps.apply, plan)
    assert expected in error.message
    assert TOKEN not in f"{error.message} {error.hint} {plan.to_json()}"
    assert refs(origin) == []
    for hint in error.hint.split("\n"):
        if not hint.startswith("or"):
            follow(repo, hint)
    assert list(push(repo).values()) == ["new"]
    assert not re.search(f"{TOKEN}|PASSWORD|private", everything_in(origin))


def test_the_whole_refusal(repo, session):
    repo.write("config", LEAK)
    record = session.checkpoint().id
    finding = repo.snaps.plan_push().findings[0].id
    assert repo.snap("push", "--bundle", "../s.bundle", "--yes", code=1).err == (
        "error: this looks secret, so nothing was sent:\n"
        f"  {finding}  github-token: config:2, in S/{record[-6:]}\n"
        "hint: take it out of the files, and out of the index if it is staged\n"
        f"hint: drop the records that hold it: git snap purge S --record {record[-6:]}\n"
        f"hint: or, if it is no secret, push with: --allow {finding} (a path works too, as does snap.allow)\n"
        "hint: or send no code, with: --briefs-only\n"
    )
    assert not repo.exists("../s.bundle")


def test_allowing_one_finding_allows_no_other(repo, session):
    def found(*allow):
        return {finding.path: finding.id for finding in repo.snaps.plan_push(allow=allow).findings}

    for path in ("config", "fixtures/key"):
        repo.write(path, LEAK)
    first = found()["config"]
    assert list(found(first)) == ["fixtures/key"]
    repo.git("config", "snap.allow", "fixtures")
    assert list(found()) == ["config"]
    assert push(repo, allow=[first]) == {"S": "new"}
    assert found() == {}


def test_a_certificate_passes_under_the_ending_of_a_key(repo):
    certificate = "-----BEGIN CERTIFICATE-----\nMIIB\n-----END CERTIFICATE-----\n"
    repo.write("public.pem", certificate)
    repo.write("both.pem", certificate + certificate.replace("CERTIFICATE", "UNKNOWN"))
    repo.write("bare.pem", "MIIB\n")
    repo.commit("certificates")
    assert {finding.path for finding in repo.snaps.pre().plan_push().findings} == {"both.pem", "bare.pem"}


def test_briefs_only_is_offered_where_it_works(repo, session):
    repo.write("config", LEAK)
    save(session)
    assert "--briefs-only" in repo.snaps.plan_push().advice[-1]
    assert push(repo, briefs_only=True) == {"S": "new"}
    brief(repo, session)
    assert "--briefs-only" not in " ".join(repo.snaps.plan_push().advice)


@pytest.mark.parametrize("published_by", ["a branch that moved ahead", "a tag"])
def test_published_history_is_not_new(repo, origin, published_by):
    repo.write("config", LEAK)
    repo.commit("public already")
    if published_by == "a tag":
        repo.sh("git tag -a -m release v1; git push -q origin v1")
    else:
        repo.git("push", "-q")
        repo.clone("other").sh("git commit -q --allow-empty -m ahead; git push -q")
    repo.snaps.pre("S")
    before = repo.users_state()
    plan = repo.snaps.plan_push()
    assert (plan.findings, plan.commits) == ((), ())
    repo.snaps.apply(plan)
    assert repo.users_state() == before
    repo.assert_healthy()


def test_a_stale_tracking_branch_does_not_vouch_for_the_remote(repo, origin):
    first = repo.git("rev-parse", "HEAD")
    repo.write("config", LEAK)
    repo.commit("since withdrawn")
    repo.git("push", "-q")
    origin.git("update-ref", "refs/heads/main", first)
    repo.snaps.pre("S")
    refusal("secret-found", push, repo)


@pytest.mark.slow
def test_the_subject_of_a_commit_that_stays_is_listed(repo):
    repo.snaps.pre("S")
    commit = "git commit -q --allow-empty -m"
    repo.sh(
        f"{commit} pushed; git push -q; {commit} sent; git switch -qc side; {commit} aside; git switch -q -"
    )
    plan = repo.snaps.plan_push()
    assert [[text[8:] for text in texts] for texts in (plan.commits, plan.subjects)] == [["sent"], ["aside"]]
    assert "aside" in repo.snap("push", "--dry-run").out
    assert not repo.snaps.plan_push(briefs_only=True).subjects


@pytest.mark.slow
def test_no_hint_is_about_what_was_reset_away(repo):
    repo.snaps.pre("S")
    repo.write("config", TOKEN)
    repo.sh(
        "git snap checkpoint; git add .; git commit -qm oops; git snap checkpoint; git reset -q --hard @~"
    )
    first = repo.snaps.plan_push().advice[0]
    assert first.startswith("drop the records")
    repo.sh(f"{first.partition(': ')[2]} --yes")
    assert not repo.snaps.plan_push().findings


@pytest.mark.slow
def test_a_past_state_that_a_killed_test_left_is_not_sent(repo):
    repo.snaps.pre("S")
    repo.sh("echo work >work; git snap test --at pre --yes -- sh -c 'kill -9 $PPID' || true")
    refused = repo.run("git", "snap", "push", "--yes")
    assert refused.code and "go back first" in refused.err
    repo.sh("git snap push --briefs-only --yes; git snap undo --yes; git snap push --yes")
