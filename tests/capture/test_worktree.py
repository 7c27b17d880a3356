import hashlib
import os
import random
import shutil
import sys
import time

import pytest

from gitsnap.git.process import Git
from gitsnap.git.trees import all_files
from gitsnap.sessions.states import whole_tree
from gitsnap.store.lookup import named_session
from tests.inner.nesting import INNER, add_inner
from tests.support import Repo, needs_lfs, needs_permissions

ODD_NAMES = ["é ü.txt", os.fsdecode(b"latin-\xe9"), "-rf", " space", "new\nline", ":colon", 'q"uote', "a*b"]


def skipped(snapshot):
    return {skip.path: skip.reason for skip in snapshot.skipped}


def tree_of(repo, snapshot):
    return repo.git("rev-parse", f"{snapshot.object}^{{tree}}")


def test_recording_changes_nothing_of_the_users(repo, snaps):
    repo.sh("echo s >> b; git stash -q; echo one > a; git add a; echo two > a; echo n > new; touch d/c")
    before = repo.users_state(), repo.files()
    session = snaps.pre("S")
    session.checkpoint(message="m"), session.backup("a"), session.report(), session.diff(), session.post()
    assert (repo.users_state(), repo.files()) == before
    repo.assert_healthy()


def test_a_snapshot_lists_the_git_state(repo, session):
    repo.sh("echo one > a; git add a; echo two > a; rm b; echo n > d/new; echo i > i; git add -N i")
    git = session.checkpoint().git
    assert (git.branch, git.commit) == ("main", repo.git("rev-parse", "HEAD"))
    assert (git.staged, git.unstaged, git.untracked) == (("a",), ("a", "b", "i"), ("d/new",))


def test_plain_git_applies_a_snapshot_as_a_stash(repo, session):
    repo.sh("echo one > a; git add a; echo two >> a; rm b; echo n > new")
    session.post()
    other = repo.clone("other")
    other.git("fetch", "-q", "../work", "refs/snapshots/*:refs/snapshots/*")
    other.git("stash", "apply", "--index", "snapshots/S/post")
    assert other.files() == repo.files()
    assert other.git("show", ":a") == "one"


def _random_step(repo, rng):
    path = rng.choice(["a", "b", "d", "d/c", "d/e/f", "g", "g/h", "x.log", "t.txt", *ODD_NAMES])
    full, action = repo.path / path, rng.choice("wwwwwcddlxsSiuCg")
    if action in "wcdl":
        for parent in reversed(full.parents):
            if parent.is_relative_to(repo.path) and (parent.is_symlink() or parent.is_file()):
                parent.unlink()
        if full.is_dir() and not full.is_symlink():
            shutil.rmtree(full)
        elif full.is_symlink() or action in "dl":
            full.unlink(missing_ok=True)
    if action in "wc":
        repo.write(path, f"{rng.randrange(4)}" + ("\r\n" if action == "c" else "\n"))
    elif action == "l":
        full.parent.mkdir(parents=True, exist_ok=True)
        full.symlink_to(rng.choice(["b", "nowhere", ".."]))
    elif action == "x" and full.is_file() and not full.is_symlink():
        full.chmod(full.stat().st_mode ^ 0o111)
    elif action == "g":
        rules = rng.choice(
            [(".gitignore", "*.log\n"), (".gitignore", "g\n"), (".gitattributes", "* text=auto\n")]
        )
        repo.write(*rules)
    elif action in "sSiuC":
        command = {"s": ["add"], "S": ["add", "-f"], "i": ["add", "-N"], "u": ["rm", "-rf", "--cached"]}.get(
            action
        )
        repo.run(
            "git", "--literal-pathspecs", *([*command, "--", path] if command else ["commit", "-m", "c"])
        )


@pytest.mark.parametrize("seed", range(4))
def test_the_tree_is_what_git_add_would_write(repo, session, seed):
    rng = random.Random(seed)
    for _ in range(25):
        for _ in range(rng.randint(1, 5)):
            _random_step(repo, rng)
        time.sleep(rng.choice([0, 0.03]))  # so that some files settle into the cache
        assert tree_of(repo, session.checkpoint()) == repo.tree_git_would_write()
    repo.assert_healthy()


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.slow
def test_the_whole_tree_is_what_git_add_would_write_in_each_repository(repo, snaps, seed):
    rng, session = random.Random(seed), add_inner(repo).snaps.pre("S")
    repositories = {root: Repo(repo.path / root) for root in ("", *INNER)}
    for _ in range(10):
        for _ in range(rng.randint(1, 5)):
            _random_step(rng.choice(list(repositories.values())), rng)
        time.sleep(rng.choice([0, 0.03]))
        snapshot, expected = session.checkpoint(), {}
        for root, one in repositories.items():
            files = all_files(Git.at(str(one.path), os.environ), one.tree_git_would_write())
            expected |= {f"{root}/{path}".lstrip("/"): entry for path, entry in files.items()}
        with repo.opened() as opened:
            whole = all_files(opened.git, whole_tree(named_session(opened, "S"), snapshot.id))
        assert whole == {path: entry for path, entry in expected.items() if path not in INNER}
        assert tree_of(repo, snapshot) == repo.tree_git_would_write()


def test_a_nested_repository_is_a_gitlink_once_it_has_a_commit(repo, session):
    repo.sh("git init -q nested; echo x > nested/x; echo new > a")
    snapshot = session.checkpoint()
    assert skipped(snapshot) == {} and session.report().files_added == ("nested/x",)
    assert repo.git("show", f"{snapshot.object}:a") == "new"
    repo.sh("cd nested; git add x; git commit -qm x")
    assert tree_of(repo, session.checkpoint()) == repo.tree_git_would_write()


def test_a_submodule_is_recorded_by_its_commit_and_its_index_is_not_refreshed(repo, snaps):
    repo.sh("git -c protocol.file.allow=always submodule add -q ../origin.git sub; git commit -qm sub")
    repo.sh("cd sub; git commit -q --allow-empty -m on; touch -d '1 hour ago' a; echo dirty > b")
    index = repo.path / ".git/modules/sub/index"
    before = index.read_bytes()
    session = snaps.pre("S")
    session.checkpoint(), session.report(), session.diff()
    assert index.read_bytes() == before
    assert skipped(session.show("pre")) == {}
    assert tree_of(repo, session.show("pre")) == repo.tree_git_would_write()


def test_same_size_edits_in_one_second_are_captured(repo, session):
    for number in range(6):
        repo.write("a", f"{number}\n")
        if number % 2:
            repo.git("add", "a")
            repo.write("a", "x\n")
        assert repo.git("show", f"{session.checkpoint().object}:a") + "\n" == repo.read("a")


def test_an_edit_that_puts_the_mtime_back_is_captured(repo, session):
    repo.write("new", "1")
    time.sleep(0.05)
    session.checkpoint()
    repo.sh("cp -p new ../old; printf 2 > new; touch -r ../old new")
    assert repo.git("show", f"{session.checkpoint().object}:new") == "2"


@pytest.mark.parametrize("flag", ["--assume-unchanged", "--skip-worktree"])
def test_edits_that_the_index_hides_are_captured(repo, session, flag):
    repo.git("update-index", flag, "a", "d/c")
    assert not session.checkpoint().created
    repo.write("d/c", "hidden\n")
    snapshot = session.checkpoint()
    assert (repo.git("show", f"{snapshot.object}:d/c"), snapshot.git.unstaged) == ("hidden", ("d/c",))


def test_odd_names_round_trip(repo, session):
    for name in ODD_NAMES:
        repo.write(name, "x")
    assert sorted(repo.snap("post", "--json").json["filesAdded"]) == sorted(ODD_NAMES)
    assert set(repo.paths_in("snapshots/S/post")) == {"a", "b", "d/c", *ODD_NAMES}
    text = repo.snap("report").out
    assert "new\\nline" in text and "latin-\\xe9" in text


@needs_permissions
def test_special_and_unreadable_files_are_listed(repo, session):
    repo.sh(
        "mkfifo pipe d/pipe ignored; echo ignored > .gitignore; rm b; mkfifo b; echo x > locked; echo y > a"
    )
    repo.sh("mkdir shut; echo z > shut/z; chmod 0 locked a shut")
    snapshot = repo.snap("checkpoint", "--json", ordinary_user=True).json
    assert {skip["path"]: skip["reason"] for skip in snapshot["skipped"]} == {
        **dict.fromkeys(("pipe", "d/pipe", "b"), "special file"),
        **dict.fromkeys(("locked", "a", "shut/"), "unreadable"),
    }
    assert repo.git("diff", "--name-only", "HEAD", snapshot["object"]) == ".gitignore"
    repo.sh("chmod 700 shut")


def test_a_symlink_is_stored_and_not_its_target(repo, session):
    repo.sh("echo private > ../outside; ln -s ../outside link")
    assert repo.git("cat-file", "blob", f"{session.checkpoint().object}:link") == "../outside"
    assert not repo.has_blob("private\n")


def test_it_needs_no_index_lock_identity_or_signing_key(repo, tmp_path):
    (tmp_path / "home/.gitconfig").write_text("[user]\nuseConfigOnly = true\n[commit]\ngpgsign = true\n")
    repo.sh("touch .git/index.lock; echo x > a")
    repo.snap("pre", "S")
    assert repo.git("show", "snapshots/S/pre:a") == "x"
    assert repo.exists(".git/index.lock")


def test_it_works_from_a_git_hook_and_leaves_the_commit_alone(repo, session):
    repo.write(".git/hooks/pre-commit", "#!/bin/sh\ncd d && git snap checkpoint -m hooked\n")
    repo.sh("chmod +x .git/hooks/pre-commit; git worktree add -q ../linked")
    for place in (repo, Repo(repo.path.parent / "linked")):
        place.sh("echo x > a; echo y > b; git commit -qm only-a a")
        assert place.git("show", "--name-only", "--format=") == "a"
        snapshot = place.snaps.session().records()[0]
        assert place.git("diff", "--name-only", "HEAD~", snapshot.object) == "a\nb"


def test_the_api_ignores_an_inherited_git_dir(repo, monkeypatch):
    other = Repo.create(repo.path.parent / "other")
    with monkeypatch.context() as patch:
        patch.setenv("GIT_DIR", str(other.path / ".git"))
        patch.setenv("GIT_INDEX_FILE", str(other.path / "nothing"))
        assert repo.snaps.pre("S").show("pre").git.staged == ()
    assert other.git("for-each-ref", "refs/snapshots") == ""


@pytest.mark.parametrize("operation", ["merge", "rebase"])
def test_a_conflict_is_captured_and_git_can_go_on(repo, snaps, operation):
    repo.sh("git switch -qc side; echo side > a; git commit -qam side; git switch -q main")
    repo.sh(f"echo main > a; git commit -qam main; git {operation} side || true")
    before = repo.users_state()
    snapshot = snaps.pre("S").show("pre")
    assert "<<<<<<<" in repo.git("show", f"{snapshot.object}:a")
    assert repo.users_state() == before
    repo.sh(f"echo both > a; git add a; GIT_EDITOR=true git {operation} --continue")
    repo.assert_healthy()


def test_detached_and_unborn_heads(repo, tmp_path):
    repo.git("switch", "-q", "--detach")
    assert repo.snaps.pre("S").show("pre").git.branch == "HEAD"
    repo.git("init", "-q", "../unborn")
    unborn = Repo(tmp_path / "unborn")
    session = unborn.snaps.pre("S")
    unborn.write("f", "x\n")
    unborn.commit("root")
    report = session.post()
    assert (session.show("pre").git.commit, report.files_added, report.commit_count) == ("unknown", ("f",), 1)
    unborn.assert_healthy()


def test_a_split_index_keeps_its_shared_file(repo, session):
    repo.sh("git config core.splitIndex true; git config splitIndex.sharedIndexExpire now")
    repo.sh("git config splitIndex.maxPercentChange 0; git update-index --split-index")
    shared = list((repo.path / ".git").glob("sharedindex.*"))
    for number in range(3):
        repo.sh(f"echo {number} > a; touch b")
        session.checkpoint()
    assert list((repo.path / ".git").glob("sharedindex.*")) == shared
    assert repo.git("status", "--porcelain") == " M a"


def test_the_users_hooks_do_not_run(repo, snaps):
    for hook in ("reference-transaction", "post-index-change"):
        repo.sh(f"printf '#!/bin/sh\\ntouch ../ran\\n' > .git/hooks/{hook}; chmod +x .git/hooks/{hook}")
    session = snaps.pre("S")
    repo.sh("touch a; echo x > b")
    session.checkpoint(), session.post()
    assert not repo.exists("../ran")


def test_config_that_alters_gits_output_changes_nothing(repo, session):
    repo.sh("echo x > a; git commit -qam work; git mv b e; echo n > d/new")
    plain = repo.snap("diff").out
    settings = "diff.noprefix=true diff.external=false color.ui=always status.showUntrackedFiles=no"
    for setting in f"{settings} log.showSignature=true diff.relative=true status.renames=copies".split():
        repo.git("config", *setting.split("="))
    german = {"LC_ALL": "de_DE.UTF-8", "LANGUAGE": "de"}
    report = repo.snap("post", "--json", env=german, cwd="d").json
    assert (report["filesAdded"], report["filesModified"], report["commitCount"]) == (["d/new"], ["a"], 1)
    assert repo.snap("diff", env=german, cwd="d").out == plain


def test_what_fsck_would_reject_is_skipped(repo, session):
    repo.write(".GIT/f", "x")
    repo.write(".gitmodules", '[submodule "../../evil"]\npath = x\nurl = -u\n')
    repo.write("d/.gitmodules", "[broken")
    repo.git("add", ".gitmodules")
    assert skipped(session.checkpoint()) == dict.fromkeys(
        (".GIT/f", ".gitmodules", "d/.gitmodules"), "rejected by git fsck"
    )
    repo.git("rm", "-qf", ".gitmodules")
    repo.assert_healthy()


def test_a_huge_one_line_file_is_one_line_of_the_report_in_flat_memory(repo, session):
    with open(repo.path / "a", "wb") as file:
        file.truncate(100 << 20)
    measure = (
        "import resource as r, subprocess as s; s.run(['git-snap', 'post']); print(r.getrusage(-1).ru_maxrss)"
    )
    *lines, peak = repo.python(measure).out.splitlines()
    assert [line for line in lines if " a " in line] == ["Skipped   a (too large, 100.0 MiB, changed)"]
    assert int(peak) < 80 << (20 if sys.platform == "darwin" else 10)
    assert repo.git("show", "snapshots/S/post:a") == "a"


def test_secret_like_excluded_and_ignored_files_stay_out(repo, session):
    repo.sh("git config snap.exclude dist; git config --add snap.exclude '*.bin'; echo '*.log' > .gitignore")
    for name in (".env", "d/id_rsa", "dist/x/y", "d/z.bin", "x.log"):
        repo.write(name, "kept out\n")
    repo.write(".env.example", "fine\n")
    snapshot = session.checkpoint()
    assert set(skipped(snapshot)) == {".env", "d/id_rsa", "dist/", "d/z.bin"}
    assert ".env.example" in repo.paths_in(snapshot.object)
    assert not repo.has_blob("kept out\n")


def test_past_the_limit_the_largest_new_folders_are_skipped(repo, session):
    repo.git("config", "snap.maxNewFiles", "5")
    for name in (*(f"d/deps/{n}/f" for n in range(9)), "small/one", "small/two", "loose"):
        repo.write(name, "x")
    snapshot = session.checkpoint()
    assert skipped(snapshot) == {"d/deps/": "too many new files"}
    assert snapshot.git.untracked == ("d/deps/", "loose", "small/one", "small/two")


def test_many_changed_files_go_into_one_pack(repo, session):
    for number in range(300):
        repo.write(f"many/{number}", f"{number}\n")
    assert tree_of(repo, session.checkpoint()) == repo.tree_git_would_write()
    assert len(list((repo.path / ".git/objects/pack").glob("*.pack"))) == 1
    repo.assert_healthy()


def test_what_goes_into_a_filter_never_enters_the_repository(repo, session):
    repo.sh("git config filter.rot.clean 'tr a-z n-za-m'; git config filter.rot.smudge 'tr a-z n-za-m'")
    repo.sh("echo 'vault filter=rot' > .gitattributes; echo plain > vault")
    assert tree_of(repo, session.checkpoint()) == repo.tree_git_would_write()
    session.backup("vault")
    assert not repo.has_blob("plain\n")


@needs_lfs
def test_lfs_files_are_stored_as_pointers(repo, session):
    repo.sh("git lfs install --local; git lfs track '*.big'; echo payload > x.big")
    assert repo.git("show", f"{session.checkpoint().object}:x.big").startswith("version https://git-lfs")


def test_key_files_artifacts_and_loop_state(repo, session):
    repo.write("package.json", "{}")
    repo.write(".aiwg/ralph/current-loop.json", '\ufeff{"iteration": 3}\r\n')
    snapshot = repo.snap("checkpoint", "--json").json
    assert [(f["path"], f["hash"], f["size"]) for f in snapshot["keyFiles"]] == [
        ("package.json", hashlib.sha256(b"{}").hexdigest(), 2)
    ]
    assert snapshot["aiwg"]["ralphState"] == {"iteration": 3}
    assert [file["path"] for file in snapshot["aiwg"]["files"]] == [".aiwg/ralph/current-loop.json"]


def test_an_ignored_state_file_is_shown_but_kept_private(repo, session):
    repo.write(".gitignore", ".aiwg\n")
    repo.write(".aiwg/ralph/current-loop.json", '{"note": "for my eyes"}')
    assert session.checkpoint().aiwg.ralph_state == {"note": "for my eyes"}
    assert "for my eyes" not in repo.git("cat-file", "--batch-all-objects", "--batch")


@needs_permissions
@pytest.mark.parametrize("state", ["{broken", "[" * 5000, '{"x": NaN}'], ids=["broken", "deep", "nan"])
def test_a_broken_state_file_and_an_unreadable_key_file_are_warnings(repo, state):
    repo.write(".aiwg/ralph/current-loop.json", state)
    repo.sh("echo x > go.mod; chmod 0 go.mod")
    result = repo.snap("pre", "--json", ordinary_user=True)
    assert result.json["aiwg"]["ralphState"] is None
    assert (
        "key file go.mod cannot be read" in result.err and "current-loop.json is not valid JSON" in result.err
    )


@pytest.mark.parametrize(
    "damage", ["for f in index-* *.cache; do echo torn > $f; done", "rm index-* *.cache"]
)
def test_losing_the_caches_loses_nothing(repo, session, damage):
    repo.write("new", "1")
    session.checkpoint()
    repo.sh(damage, cwd=".git/gitsnap")
    repo.write("a", "2")
    assert tree_of(repo, session.checkpoint()) == repo.tree_git_would_write()


def test_cached_objects_that_gc_took_are_written_again(repo, snaps, session):
    repo.write("new", "1")
    time.sleep(0.05)
    session.checkpoint()
    repo.sh("git for-each-ref --format='delete %(refname)' refs/snapshots | git update-ref --stdin")
    repo.git("gc", "-q", "--prune=now")
    assert repo.git("show", f"{snaps.pre('T').show('pre').object}:new") == "1"
    repo.assert_healthy()


def test_the_users_fsmonitor_is_asked(repo, session):
    repo.write(".git/monitor", "#!/bin/sh\ntouch ../asked\nprintf 'token\\0/\\0'\n")
    repo.sh(
        "chmod +x .git/monitor; git config core.fsmonitor .git/monitor; git status; rm ../asked; echo x > a"
    )
    assert session.checkpoint().git.unstaged == ("a",)
    assert repo.exists("../asked")


def test_local_secrets_in_a_file_hidden_from_git_stay_out(repo, session):
    repo.sh("echo KEY= > .env; git add .env; git commit -qm sample; git update-index --skip-worktree .env")
    assert session.checkpoint().skipped == ()
    repo.write(".env", "KEY=real\n")
    assert skipped(session.checkpoint()) == {".env": "secret-like name"} and not repo.has_blob("KEY=real\n")


@pytest.mark.parametrize(
    "script",
    [
        "git config filter.c.clean 'tr a-z n-za-m'; echo '*.json filter=c' > .gitattributes; mv ../s $S",
        "ln -s $PWD/../s $S",
    ],
    ids=["filtered", "linked"],
)
def test_a_state_file_that_git_would_not_store_as_it_is_stays_private(repo, session, script):
    repo.write("../s", '"for my eyes"')
    repo.sh(f"mkdir -p .aiwg/ralph; S=.aiwg/ralph/current-loop.json; {script}")
    assert session.checkpoint().aiwg.ralph_state == "for my eyes"
    assert "for my eyes" not in repo.git("cat-file", "--batch-all-objects", "--batch")
