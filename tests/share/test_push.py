import random
import sys

import pytest

from gitsnap.sessions.backups import back_up
from gitsnap.store.lookup import named_session
from tests.share.sharing import everything_in, fetch, hook, notes, push, refs, save
from tests.support import Repo, needs_lfs, refusal


def hook_backup(repo, *paths):
    with repo.opened() as opened:
        back_up(named_session(opened, "S"), [str(repo.path / path) for path in paths], automatic=True)


def test_the_plan_shows_what_would_leave_and_a_dry_run_sends_nothing(repo, session, origin):
    session.backup("a")
    commit = repo.commit("not pushed yet")
    repo.write("new", "x" * 5000)
    plan = repo.snap("push", "--dry-run", "--json").json
    assert (plan["backups"], plan["untracked"]) == (["a"], ["new"])
    assert plan["commits"] == [f"{commit[:7]} not pushed yet"] and plan["sizeBytes"] > 5000
    assert "add --yes" in repo.snap("push", code=1).err
    assert refs(origin, "refs") == ["main"]


def test_nothing_private_leaves(repo, origin, tmp_path):
    repo.sh("echo 'local\n.aiwg' > .gitignore; echo IGNORED-BYTES > local; echo ENV-BYTES > .env")
    repo.write(".aiwg/ralph/current-loop.json", '{"task": "STATE-BYTES"}')
    (tmp_path / "outside").write_text("OUTSIDE-BYTES")
    session = repo.snaps.pre("S")

    def edit():
        hook_backup(repo, "local", ".env", "b")
        repo.sh("echo IGNORED-BYTES again > local; echo edited > b")

    repo.turn("S", edit, label="PROMPT-TEXT")
    session.backup_all(["local", tmp_path / "outside"])
    session.backup("/ext/label", content=b"LABEL-BYTES")
    session.test([sys.executable, "-c", "pass", str(tmp_path / "outside")])
    repo.snaps.apply(session.plan_undo())
    repo.snaps.apply(session.plan_rewind(session.records(kind="backup", path=tmp_path / "outside")[0].id))
    plan = repo.snaps.plan_push()
    repo.snaps.apply(plan)
    assert plan.backups == ("b",)
    sent = everything_in(origin)
    assert [
        text for text in ("-BYTES", "PROMPT-TEXT", "/ext/", str(tmp_path), sys.prefix) if text in sent
    ] == []


def test_notes_say_nothing_of_a_session_that_stays(repo, origin):
    for name in ("kept-back", "sent"):
        session = repo.snaps.pre(name)
        repo.commit("work")
        save(session, f"## Goal\nThe goal of {name}.\n")
        session.post()
    push(repo, "sent")
    assert "session sent" in notes(origin) and "kept-back" not in everything_in(origin)


def test_a_dropped_brief_leaves_the_notes_everywhere(repo, session, origin, other):
    regretted = save(session, "## Goal\nRegretted.\n").id
    save(session, "## Goal\nBetter.\n")
    push(repo), fetch(other)
    repo.snaps.apply(session.plan_purge(records=[regretted]))
    push(repo), fetch(other)
    for side in (origin, other):
        assert "Better" in notes(side) and "Regretted" not in notes(side)


def test_briefs_only_then_no_backups_then_everything(repo, session, origin, other):
    repo.write("new", "CODE\n")
    session.backup("new", content=b"BACKUP\n")
    save(session)
    push(repo, briefs_only=True)
    assert refs(origin) == ["S/briefs"] and not origin.has_blob("CODE\n")
    assert fetch(other) == {"S": "new"}
    assert not other.snaps.brief().drift.comparable
    push(repo, backups=False)
    assert origin.has_blob("CODE\n") and not origin.has_blob("BACKUP\n")
    assert push(repo) == {"S": "updated"} and push(repo) == {"S": "up-to-date"}
    assert fetch(other) == {"S": "updated"}
    assert refs(other) == ["S/backups", "S/briefs", "S/log", "S/pre"]


@pytest.mark.parametrize("subject", ["PRIVATE plans", "PRIVATE `plans`"])
def test_briefs_only_sends_no_subject_of_a_commit(repo, session, origin, other, subject):
    repo.git("commit", "--allow-empty", "-qm", subject)
    save(session)
    push(repo, briefs_only=True)
    sent = everything_in(origin)
    assert f"at `{repo.git('rev-parse', 'HEAD')[:7]}`." in sent and "PRIVATE" not in sent
    assert fetch(other) == {"S": "new"} and push(repo) == {"S": "updated"} == fetch(other)


@pytest.mark.slow
def test_the_plan_of_briefs_only_lists_the_names_that_leave(repo, session, origin):
    repo.sh("echo more >>a; mv d/c moved; echo KEY=1 >.env; echo new >'`new`'")
    save(session)
    assert "briefs list (5): .env, `new`, a, d/c, moved" in repo.snap("push", "--briefs-only", "--yes").out
    assert not repo.snaps.plan_push(briefs_only=True).named


def test_all_sends_our_own_and_checkpoints_only_the_current_one(repo, other, origin):
    other.snaps.pre("theirs")
    fetch(repo, other.path)
    repo.snaps.pre("old"), repo.snaps.pre("current")
    repo.write("a", "today\n")
    assert push(repo, all_sessions=True) == {"old": "new", "current": "new"}
    assert [len(repo.snaps.session(name).records()) for name in ("old", "current")] == [1, 2]


def test_namesakes_are_kept_apart_also_by_delete(repo, other, origin):
    for clone, goal in ((repo, "First"), (other, "Second")):
        save(clone.snaps.pre("fix"), f"## Goal\n{goal}.\n")
    push(repo)
    first = origin.git("for-each-ref", "refs/snapshots")
    assert push(other, delete=True) == {"fix": "absent"}
    renamed = other.snaps.apply(other.snaps.plan_push()).sessions[0].remote_name
    assert renamed.startswith("fix-") and len(renamed) == 10
    assert fetch(repo) == {"fix": "up-to-date", renamed: "new"}
    assert sorted(fetch(other).values()) == ["new", "up-to-date"]
    assert other.snaps.brief().markdown.count("Second") == 1

    assert "Deleted 1 session from origin." in other.snap("push", "--delete", "fix", "--yes").out
    assert origin.git("for-each-ref", "refs/snapshots") == first
    assert "First" in notes(origin) and "Second" not in notes(origin)
    assert "fix/log" in refs(other)


def test_the_choice_of_remote(repo, session):
    def chosen(**options):
        return repo.snaps.plan_push(**options).remote

    for name in ("default", "branch", "snap", "given"):
        repo.git("remote", "add", name, "../origin.git")
    assert chosen() == "origin"
    settings = {"remote.pushDefault": "default", "branch.main.pushRemote": "branch", "snap.remote": "snap"}
    for key, name in settings.items():
        repo.git("config", key, "gone")
        assert "'gone'" in refusal("remote-not-found", chosen).message
        repo.git("config", key, name)
        assert chosen() == name
    assert chosen(remote="given") == "given"
    assert chosen(remote="../origin.git") == str(repo.path.parent / "origin.git")
    refusal("remote-not-found", chosen, remote="a")


def test_what_is_lacking_is_judged_at_the_push_url(repo, session):
    repo.sh("git init -q --bare ../fork.git; git remote set-url --push origin ../fork.git")
    assert len(repo.snaps.plan_push().commits) == 1
    repo.git("remote", "set-url", "--push", "--add", "origin", "../origin.git")
    refusal("several-urls", repo.snaps.plan_push)


def test_a_stale_plan_sends_nothing(repo, session, origin):
    plan = repo.snaps.plan_push()
    session.checkpoint(message="after the plan")
    refusal("stale-plan", repo.snaps.apply, plan)
    plan = repo.snaps.plan_push()
    origin.git("update-ref", "-d", "refs/heads/main")
    refusal("stale-plan", repo.snaps.apply, plan)
    assert refs(origin, "refs") == []


def test_the_users_settings_send_and_delete_nothing_else(repo, session, origin, other):
    for setting in ("push.followTags", "fetch.prune", "fetch.pruneTags", "remote.origin.mirror"):
        repo.git("config", setting, "true")
    repo.sh("git tag -a -m release v1; echo mine > .git/FETCH_HEAD")
    other.snaps.pre("theirs")
    push(other), push(repo)
    assert refs(origin, "refs/tags") == []
    repo.snaps.pre("unpushed")
    before = repo.users_state()
    assert fetch(repo) == {"S": "up-to-date", "theirs": "new"}
    assert repo.users_state() == before and repo.read(".git/FETCH_HEAD") == "mine\n"
    assert "unpushed/log" in refs(repo)


@pytest.mark.parametrize(
    "refspec", ["+refs/notes/*:refs/notes/*", "+refs/notes/*:refs/notes/origin/*", "+refs/*:refs/*"]
)
def test_a_wide_fetch_refspec_does_not_turn_a_push_on_our_own_refs(repo, origin, refspec):
    repo.git("config", "--add", "remote.origin.fetch", refspec)
    for name in ("stays", "sent"):
        save(repo.snaps.pre(name), f"## Goal\nThe goal of {name}.\n")
    before = repo.git("for-each-ref", "refs/snapshots", "refs/notes/snapshots")
    for delete in (False, True):
        push(repo, "sent", delete=delete)
        assert repo.git("for-each-ref", "refs/snapshots", "refs/notes/snapshots") == before
        repo.git("fsck", "--strict")
    assert refs(origin, "refs") == ["main"]


def test_the_pre_push_hook_runs_in_the_real_repository(repo, session, origin, other):
    other.sh("git commit -q --allow-empty -m ahead; git push -q")
    hook(repo, "pre-push", "echo lint failed; exit 1")
    assert "lint failed" in refusal("remote-failed", push, repo).message
    assert refs(origin) == []
    repo.write("a", "dirty\n")
    hook(repo, "pre-push", "cat > ../pushed; git fetch -q; git stash store $(git stash create)")
    push(repo)
    assert "refs/snapshots/S/log" in repo.read("../pushed")
    assert repo.git("show", "stash:a") == "dirty"
    repo.assert_healthy()


@needs_lfs
def test_lfs_objects_arrive(repo, origin):
    repo.git("remote", "set-url", "origin", origin.path.as_uri())
    repo.sh("git lfs install; git lfs track '*.bin'; git add -A; git commit -qm lfs; git push -q")
    other = repo.clone("other", source=origin.path.as_uri())
    repo.snaps.pre("S")
    repo.write("model.bin", "weights\n")
    push(repo), fetch(other)
    other.snaps.apply(other.snaps.session("S").plan_resume())
    assert other.read("model.bin") == "weights\n"


def test_a_host_that_accepts_only_branches(repo, session, origin):
    save(session)
    hook(
        origin, "update", 'case $1 in refs/snapshots/S/log) printf "\\033[2Jonly branches\\n"; exit 1;; esac'
    )
    said = repo.snap("push", "--yes", code=1).err
    assert "refs/snapshots/S/log" in said and "only branches" in said and "--bundle" in said
    assert "\x1b" not in said and refs(origin, "refs") == ["main"]


def test_one_more_checkpoint_sends_about_the_change(repo, session, origin):
    wire = repo.path.parent / "wire"
    repo.git("config", "remote.origin.receivepack", f"f() {{ tee {wire} | git receive-pack $1; }}; f")
    noise = random.Random(0)
    for number in range(300):
        repo.write(f"many/{number}", noise.randbytes(1000))
    session.backup_all([f"many/{number}" for number in range(300)])
    for number in range(15):
        repo.write("a", f"{number}\n")
        session.checkpoint()
    repo.write("large", noise.randbytes(100_000).hex())
    save(session)
    push(repo)
    assert wire.stat().st_size > 400_000

    repo.sh("echo one more line >> large")
    session.backup("b")
    push(repo)
    assert 0 < wire.stat().st_size < 6_000
    origin.assert_healthy()


def test_a_bundle_holds_several_sessions_and_only_their_notes(repo, other):
    for name in ("one", "two", "kept-back"):
        save(repo.snaps.pre(name), f"## Goal\nThe goal of {name}.\n")
    assert "Wrote 2 sessions" in repo.snap("push", "one", "two", "--bundle", "../s.bundle", "--yes").out
    refusal("file-exists", push, repo, bundle="../s.bundle")
    refusal("io-error", push, repo, bundle="../no/such/folder")
    assert fetch(other, "../s.bundle") == {"one": "new", "two": "new"}
    other.sh("git bundle unbundle ../s.bundle")
    assert "The goal of two" in notes(other) and "kept-back" not in everything_in(other)
    other.assert_healthy()


def test_a_bundle_into_an_empty_repository(repo, session):
    repo.sh("git init -q ../empty; echo work > a")
    empty = Repo(repo.path.parent / "empty")
    push(repo, bundle="../thin.bundle")
    assert "not here" in refusal("remote-failed", fetch, empty, "../thin.bundle").message
    repo.git("remote", "remove", "origin")
    push(repo, bundle="../whole.bundle")
    assert fetch(empty, "../whole.bundle") == {"S": "new"}
    hint = refusal("head-differs", empty.snaps.session("S").plan_resume).hint
    empty.sh(hint.removeprefix("first run: "))
    empty.snaps.apply(empty.snaps.session("S").plan_resume())
    assert empty.files() == repo.files()
    empty.assert_healthy()


def test_sha256_repositories(tmp_path):
    one, two = (Repo.create(tmp_path / name, "--object-format=sha256") for name in ("one", "two"))
    save(one.snaps.pre("S"))
    push(one, bundle="../s.bundle")
    assert fetch(two, "../s.bundle") == {"S": "new"}
    one.write("a", "more\n")
    assert push(one, remote="../two") == {"S": "updated"}
    two.assert_healthy()


def test_the_plan_names_edits_that_git_status_hides(repo, session):
    repo.sh("git update-index --skip-worktree a b; echo local > a")
    assert "Edits that git status hides (1): a\n" in repo.snap("push", "--dry-run").out


@pytest.mark.slow
def test_a_delete_after_a_purge_takes_our_copy_and_spares_a_namesake(repo, other, origin):
    other.snaps.pre("fix")
    push(other)
    theirs = origin.git("for-each-ref", "refs/snapshots")
    save(repo.snaps.pre("fix"), "## Goal\nOurs.\n")
    push(repo)
    repo.snap("purge", "fix", "--yes")
    for status in ("deleted", "absent"):
        assert push(repo, "fix", delete=True) == {"fix": status}
        assert origin.git("for-each-ref", "refs/snapshots") == theirs


@pytest.mark.slow
def test_a_delete_after_a_purge_takes_the_iterations_of_a_run(repo, origin):
    for _ in range(2):  # the name is used again, and so the second copy gains a suffix
        repo.snap("run", "-s", "night", "--", "sh", "-ec", "git snap pre i1; git snap post")
        push(repo, "night")
        repo.snap("purge", "night", "--yes")
    assert push(repo, "night", delete=True) == {"night": "deleted", "i1": "deleted"}
    assert origin.git("for-each-ref", "refs/snapshots") == ""


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells who reads a pipe")
def test_the_log_of_a_run_stays_behind_whatever_tee_calls_it(repo, origin):
    repo.write("out.txt", "the night before\n")
    repo.sh("git snap run -s night -- sh -c 'echo work > new' 2>&1 | tee -a out.txt")
    assert repo.snaps.plan_push(["night"]).untracked == ("new",)
