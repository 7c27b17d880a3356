"""Nothing that a call wrote or threw away is lost, and selectors reach it."""

import zlib

import pytest

from tests.steps.agent import Agent
from tests.support import refusal

pytestmark = pytest.mark.slow


def all_objects(repo, git_dir=".git"):
    return repo.git("--git-dir", git_dir, "cat-file", "--batch-all-objects", "--batch")


def test_the_user_is_told_of_a_reset_and_clean_and_the_command_brings_it_back(repo, agent):
    repo.write("d/c", "typed by hand")
    agent.write("new", "the agent's")
    agent.shell("git reset -q --hard; git clean -fdq")
    agent.stop()
    (warning,) = agent.warnings
    assert "@1.3 discarded uncommitted work in d/c, new" in warning
    assert warning.partition("@1.3 ")[2] in [flag.message for flag in agent.session.report().flags]
    repo.sh(warning.rpartition(": ")[2] + " --yes")
    assert (repo.read("new"), repo.read("d/c")) == ("the agent's", "typed by hand")


@pytest.mark.parametrize(
    "command", ["git stash -uq", "git add -A; git commit -qm x", "git checkout -qb other", "rm new"]
)
def test_what_throws_nothing_away_by_accident_raises_no_alarm(repo, agent, command):
    agent.write("new", "1")
    agent.shell(command)
    agent.stop()
    assert agent.warnings == []


def test_a_commit_that_is_reset_away_outlives_the_reflog(repo, agent):
    agent.shell("echo precious >new; git add new; git commit -qm x")
    agent.shell("git reset -q --hard HEAD~")
    agent.stop()
    repo.sh("rm .git/ORIG_HEAD; git reflog expire --expire=now --all; git gc -q --prune=now")
    assert agent.session.read("@1.1:new") == b"precious\n"


def test_pruning_the_private_store_in_mid_turn_spares_its_steps(repo, agent):
    agent.shell("echo one >new")
    agent.shell("echo two >new")
    repo.snaps.pre("other").purge()
    agent.shell("rm new")
    agent.stop()
    assert [agent.session.read(f"@1.{step}:new") for step in (1, 2)] == [b"one\n", b"two\n"]
    assert repo.snaps.fsck().ok


def test_selectors_give_a_turns_or_a_steps_own_patch_and_the_state_before_it(repo, agent):
    agent.write("b", "one\n")
    agent.shell("echo two >b; echo new >new")
    agent.stop()
    agent.prompt()
    agent.write("later", "1")
    agent.stop()
    assert repo.snap("diff", "@1", "--name-only").out.split() == ["b", "new"]
    assert "-one\n+two\n" in repo.snap("diff", "@1.2").out
    assert repo.snap("diff", "@1.2", "@2", "--name-only").out.split() == ["b", "later", "new"]
    assert [repo.snap("show", spec).out for spec in ("@1.1:b", "@2:b", "pre:b")] == ["one\n", "two\n", "b\n"]
    repo.snap("rewind", "@1.2", "--yes")
    assert (repo.git("status", "--porcelain"), repo.read("b")) == (" M b", "one\n")
    repo.snap("rewind", "@1", "--yes")
    assert repo.git("status", "--porcelain") == ""
    assert refusal("record-not-found", agent.session.show, "@7").hint == "the nearest are @1, @2"
    assert refusal("record-not-found", agent.session.show, "@1.9").hint == "the nearest are @1.1, @1.2"


def test_numbers_stay_when_turns_are_thinned_and_a_session_of_that_name_wins(repo, agent):
    for name in "xyz":
        agent.write(name, "1")
        agent.stop()
        agent.prompt(name)
    agent.session.rotate(keep=2)
    assert agent.session.show("@3").paths == ("z",)
    refusal("record-not-found", agent.session.show, "@1")
    repo.snaps.pre("@3")
    assert repo.snaps.session().report("@3").session == "@3"


@pytest.mark.parametrize("name", [".env", "config.local.json", "data/app.sqlite3-wal"])
def test_a_protected_file_comes_back_and_is_in_no_shared_object(repo, name):
    repo.sh(f"echo {name} >.git/info/exclude")
    repo.write(name, "CANARY-real")
    agent = Agent(repo)
    agent.prompt()
    agent.shell(f"echo CANARY-wrong >{name}; echo 1 >new")
    agent.stop()
    assert "CANARY" not in repo.snap("diff", "@1.1").out
    agent.undo()
    assert repo.read(name) == "CANARY-real"
    repo.snap("push", "--yes")
    assert "CANARY" not in all_objects(repo) + all_objects(repo, "../origin.git")
    agent.session.purge()
    assert "CANARY" not in all_objects(repo, ".git/gitsnap/private.git")


def test_other_ignored_files_are_copied_only_on_request(repo):
    repo.sh("echo '*.csv' >.git/info/exclude; echo CANARY >rows.csv")
    agent = Agent(repo)
    agent.prompt()
    agent.shell("echo 2 >>rows.csv; echo 1 >new")
    agent.stop()
    assert "CANARY" not in all_objects(repo, ".git/gitsnap/private.git")
    error = refusal("bad-path", agent.session.plan_rewind, "@1", paths=["rows.csv"])
    assert "ignored" in error.message
    repo.sh(error.hint.partition(": ")[2])
    agent.prompt()
    agent.shell("rm rows.csv")
    agent.stop()
    repo.snap("rewind", "@2", "--yes", "--", "rows.csv")
    assert repo.read("rows.csv") == "CANARY\n2\n"


def test_an_ignored_folder_that_vanishes_is_reported_unless_it_is_a_cache(repo):
    repo.sh("printf 'data\\nnode_modules\\n' >.git/info/exclude")
    repo.sh("mkdir data node_modules; touch data/x node_modules/x")
    agent = Agent(repo)
    agent.prompt()
    agent.shell("git clean -fXdq")
    agent.stop()
    assert agent.steps() == [("agent", "data/")]
    assert "data/" in agent.warnings[0]


def test_a_look_that_finds_no_change_stores_nothing_and_steps_add_no_commit(repo, agent):
    def stored():
        files = (
            path for path in (repo.path / ".git").rglob("*") if {"objects", "refs", "steps"} & {*path.parts}
        )
        return {path: path.stat().st_size for path in files if path.is_file()}

    agent.shell("echo 1 >new")
    commits, before = repo.git("rev-list", "--all", "--count"), stored()
    agent.shell("true")
    assert stored() == before
    agent.shell("echo 2 >new")
    assert repo.git("rev-list", "--all", "--count") == commits


def test_fsck_finds_a_steps_content_that_is_corrupt(repo, agent):
    agent.shell("echo draft >draft")
    oid = repo.git("hash-object", "draft")
    agent.shell("rm draft")
    agent.stop()
    stored = repo.path / ".git/gitsnap/private.git/objects" / oid[:2] / oid[2:]
    stored.unlink()
    stored.write_bytes(zlib.compress(b"blob 6\0other\n"))
    assert not repo.snaps.fsck().ok


def test_work_that_is_committed_before_a_switch_is_not_discarded(repo, agent):
    agent.write("new", "1")
    agent.shell("git checkout -qb side; git add .; git commit -qm side; git checkout -q -")
    assert not agent.stop().warning


def test_listing_the_stash_does_not_hide_a_reset(repo, agent):
    agent.write("b", "1")
    agent.shell("git stash list; git reset -q --hard")
    assert "discarded uncommitted work in b" in agent.stop().warning


def test_work_that_a_forced_switch_overwrote_comes_back_as_the_notice_says(repo, agent):
    repo.sh("git checkout -qb side; echo side >b; git commit -qam side; git checkout -q -")
    agent.prompt("switch")
    agent.write("b", "mine")
    agent.shell("git checkout -qf side")
    selector = agent.stop().warning.partition("git snap rewind ")[2].split()[0]
    repo.snap("rewind", "--yes", selector, "--", "b")
    assert repo.read("b") == "mine"


@pytest.mark.parametrize("target", ["pre", "@1", "@2", "@2.2"])
def test_a_rewind_lists_the_protected_files_that_changed_since_with_the_way_back(repo, target):
    repo.sh("echo '*.local' >.git/info/exclude; echo old >.env; echo old >x.local; echo old >same.local")
    agent = Agent(repo)
    agent.prompt()
    agent.stop()
    agent.prompt()
    agent.shell("echo 1 >new")
    agent.shell("echo wrong >.env; rm x.local")
    agent.stop()
    listed = agent.session.plan_rewind(target).not_covered
    assert [item.path for item in listed] == [".env", "x.local"]
    for item in listed:
        repo.sh(item.reason.partition("with: ")[2].replace(" -- ", " --yes -- "))
        assert repo.read(item.path) == "old\n"
    assert not any("changed" in item.reason for item in agent.session.plan_rewind(target).not_covered)


def test_a_turn_is_purged_by_its_number(repo, agent):
    agent.write("new", "1")
    agent.stop()
    turn = agent.session.show("@1").id
    refusal("bad-usage", agent.session.plan_purge, records=["@1.1"])
    assert "purge SESSION --record @1" in repo.run("git", "snap", "purge", "@1").err
    assert repo.snaps.apply(agent.session.plan_purge(records=["@1"])).records[0].endswith(turn)


def test_an_edit_of_an_ignored_file_is_undone_though_its_rule_went(repo):
    repo.sh("echo own > .gitignore; git add .gitignore; git commit -qm rules; echo mine > own")
    agent = Agent(repo)
    agent.prompt()
    agent.write("own", "first\n")
    agent.write(".gitignore", "other\n")
    agent.write("own", "second\n")
    agent.stop()
    agent.undo()
    assert repo.read("own") == "mine\n"


def test_a_discarded_file_with_no_copy_is_not_promised_back(repo, agent):
    repo.git("config", "snap.maxFileSize", "1k")
    repo.sh("seq 2000 >big; echo mine >new")
    agent.prompt("tidy")
    agent.shell("git clean -fq")
    assert "in big, of which there is no copy" in agent.stop().warning
    (advice,) = (flag.message for flag in agent.session.report().flags if "bring it back" in flag.message)
    assert "big" not in advice
    repo.sh(advice.rpartition(": ")[2].replace("undo", "undo --yes"))
    assert repo.read("new") == "mine\n"


@pytest.mark.parametrize("work", ["echo wip >>d/c", ": >d/c"])
@pytest.mark.parametrize(
    "command",
    [
        "git restore d/c && echo x >>d/c",
        "(cd d; git checkout -- c); echo x >>d/c; git commit -qam x",
        "git checkout .; echo x >>d/c",
        "git -C d restore --worktree --staged c; echo x >>d/c",
        "git reset -q --hard; echo x >>d/c",
    ],
)
def test_work_is_discarded_although_the_call_writes_the_file_again(repo, agent, work, command):
    agent.shell(work)
    before = repo.files()
    agent.shell(command)
    warning = agent.stop().warning
    assert "@1.2 discarded uncommitted work in d/c" in warning
    repo.sh(warning.rpartition(": ")[2] + " --yes")
    assert repo.files() == before


@pytest.mark.parametrize(
    "command",
    [
        "git restore b; sed -i s/wip/done/ a",
        "git restore --staged a; git reset -q a; sed -i s/wip/done/ a",
        "git checkout -qb a; sed -i s/wip/done/ a new",
        "git diff >../patch; git restore a; git apply ../patch; echo x >>a",
        "sed -i s/wip/done/ a; git commit -qam 'Fix a password reset'",
        "sed -i s/wip/done/ a; git diff -- checkout.py a",
        "git restore d/*; sed -i s/wip/done/ a",
        "git clean -fq -e new; sed -i s/wip/done/ a",
        "echo more >>a; git commit -qam more; git checkout -qb other",
    ],
)
def test_an_edit_beside_a_git_command_discards_nothing(repo, agent, command):
    agent.shell("echo wip >>a; echo wip >new")
    agent.shell(command)
    assert not agent.stop().warning
