"""What an agent keeps for one person stays here, even if no rule ignores it."""

import pytest

from tests.share.sharing import everything_in
from tests.steps.agent import Agent

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("then", ["true", "git add CLAUDE.local.md .claude"])
def test_they_stay_here(repo, origin, then):
    repo.sh("git init -q lib; git -C lib commit -q --allow-empty -m start; echo 'inner work' >lib/work")
    for path in ("CLAUDE.local.md", ".claude/settings.local.json", "lib/.aider.chat.history.md"):
        repo.write(path, "PRIVATE WORDS\n")
    agent = Agent(repo)
    agent.prompt("go")
    agent.shell(f"echo ordinary >CLAUDE.md; git snap backup CLAUDE.local.md; {then}")
    agent.stop()
    assert "CLAUDE.local.md" in repo.snap("push", "--recurse-submodules", "--yes").out
    sent = everything_in(origin)
    assert "ordinary" in sent and "inner work" in sent and "PRIVATE WORDS" not in sent


def test_spare_copies_and_editors_files_stay_here_like_their_originals(repo, origin):
    agent = Agent(repo)
    agent.prompt("go")
    for path in (
        *("CLAUDE.local.md~", "CLAUDE.local.md.bak", ".CLAUDE.local.md.swp", "d/.id_rsa.swp", ".npmrc.swo"),
        *("..env.un~", ".secrets.yml.kate-swp", "server.key.tmp.123.456", "secrets.yml___jb_tmp___"),
    ):
        repo.write(path, "PRIVATE WORDS\n")
    repo.write(".notes.md.swp", "ordinary\n")
    agent.stop()
    repo.snap("push", "--yes")
    sent = everything_in(origin)
    assert "ordinary" in sent and "PRIVATE WORDS" not in sent


def test_an_editors_copy_of_an_ignored_file_stays(repo, origin):
    copies = "d/.Notes.md.swp d/Notes.md~ d/#Notes.md# d/Notes.md.bak"
    repo.sh(f"echo Notes.md >>.git/info/exclude; echo PRIVATE | tee d/Notes.md {copies}; echo ordinary >a~")
    repo.sh("git init -q sub; cd sub; echo Notes.md >.gitignore; echo PRIVATE >Notes.md~; echo inside >file")
    repo.sh("git snap pre; git snap backup d/Notes.md~; rm d/.Notes.md.swp")
    assert "d/.Notes.md.swp" in repo.snap("push", "--recurse-submodules", "--yes").out
    sent = everything_in(origin)
    assert "ordinary" in sent and "inside" in sent and "PRIVATE" not in sent


@pytest.mark.parametrize(
    "rules",
    [
        "printf '%s\\n' '/app.db' '/app.log' 'notes.md' '/data/*' '/tool' >.gitignore",
        "printf '%s filter=rot\\n' /app.db /app.log notes.md '/data/*' /tool >.gitattributes",
    ],
    ids=["ignored", "filtered"],
)
def test_side_files_and_dated_copies_stay_like_their_originals(repo, origin, rules):
    repo.sh(f"git config filter.rot.clean 'tr A-Z N-ZA-M'; {rules}; git add .; git commit -qm rules")
    for path in (
        *("app.db-wal", "app.db-shm", "app.db-journal", "app.db.wal", "app.log.1", "app.log.2031-01-02"),
        *("notes.md.bak2", "notes.md.bak.20310102-1405", "notes.md.~1~", "notes-old.md", ".notes.md.swp"),
        *("app_backup_20310102.db", "notes copy 2.md", "data.bak/list.csv", "data_backup/list.csv"),
    ):
        repo.write(path, "PRIVATE WORDS\n")
    repo.sh("mkdir data; touch app.db notes.md data/other")
    ordinary = ("tool.1", "tool-journal", "notes2.md", "notes-2031.md", "data2/list.csv", "src_old/code.py")
    for path in ordinary:
        repo.write(path, f"text of {path}\n")
    repo.sh("git snap pre; git snap backup app.db-wal")
    assert "app.db-journal" in repo.snap("push", "--dry-run").out
    repo.snap("push", "--yes")
    sent = everything_in(origin)
    assert "PRIVATE WORDS" not in sent and all(f"text of {path}" in sent for path in ordinary)


def test_a_source_folder_that_is_only_named_like_a_copy_is_sent(repo, origin):
    repo.sh("echo db/ >.gitignore; mkdir db_backup; echo ordinary >db_backup/run.sh; git snap pre")
    repo.snap("push", "--yes")
    assert "ordinary" in everything_in(origin)
