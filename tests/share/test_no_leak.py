"""A marker in every private or skipped place, random work, a push, and a search of the whole remote."""

import hashlib
import os
import random
import re

import pytest

from gitsnap import SnapError
from tests.share.sharing import everything_in, fetch, push, save
from tests.share.test_push import hook_backup

SET_UP = """\
printf 'ignored\\n.aiwg/\\n' > .gitignore
printf '*.crypt filter=scramble\\n*.csv text\\n' > .gitattributes
for name in tracked.csv grown hidden.env notes.crypt; do echo public > $name; done
git config filter.scramble.clean 'tr A-Za-z N-ZA-Mn-za-m'
git config filter.scramble.smudge 'tr A-Za-z N-ZA-Mn-za-m'
git add -A; git commit -qm more; git push -q
git update-index --skip-worktree hidden.env
git config snap.exclude '*.csv'
git config snap.maxFileSize 4k
git config snap.maxNewFiles 12
for name in .env ignored new.csv link notes.crypt; do git config --add snap.keyFile $name; done
echo local >> .git/info/exclude
ln -s ../outside link
git init -q nested
git init -q --bare --template= store.git
mkdir many; for number in $(seq 13); do echo $number > many/$number; done
"""
STAGEABLE = ("tracked.csv", "new.csv", "grown", "large", "notes.crypt", "store.git/description")
PRIVATE = (
    *STAGEABLE,
    *("ignored", "local", ".env", ".npmrc", "d/id_rsa", "hidden.env", "nested/file", "many/1", "../outside"),
    ".aiwg/ralph/current-loop.json",
)
COMMANDS = (
    ["true", "--password", "{}"],
    ["true", "-p{}"],
    ["true", "/srv/my {} files/x"],
    ["env", "DB={}", "true"],
    ["sh", "-c", "echo {}"],
    ["printf", "1..2\\nnot ok 1 - login[%s]\\nnot ok 2 - /srv/my %s files/t.js\\n", "{}", "{}"],
)


class Worker:
    def __init__(self, repo, seed):
        self.repo, self.random, self.hashes = repo, random.Random(seed), set()
        repo.sh(SET_UP)
        for path in PRIVATE:
            self.plant(path)
        self.session = repo.snaps.pre("S")

    def marker(self, place):
        return f"MARKER-{re.sub('[^a-z]', '', place)}-{self.random.randrange(10**6)}"

    def plant(self, path=None):
        path = path or self.random.choice(PRIVATE)
        content = f'"{self.marker(path)}"\r\n' + " " * 5000 * (path in ("grown", "large"))
        self.hashes.add(hashlib.sha256(content.encode()).hexdigest())
        self.repo.write(path, content)

    def edit(self):
        self.repo.write(self.random.choice(("a", "b", "new")), f"public {self.random.random()}\n")

    def stage(self):
        self.repo.git("add", "--", *filter(self.repo.exists, self.random.sample(STAGEABLE, 3)))
        self.session.checkpoint()

    def conflict(self):
        oid = self.repo.git("hash-object", "-w", "--stdin", stdin=self.marker("stage"))
        rows = (f"{mode} {oid} {stage}\ttracked.csv\n" for mode, stage in ((0, 0), (100644, 2), (100644, 3)))
        self.repo.git("update-index", "--index-info", stdin="".join(rows))
        self.session.checkpoint()

    def back_up(self):
        self.session.backup_all([self.repo.path / path for path in self.random.sample(PRIVATE, 8)])

    def turn(self):
        def work():
            paths = self.random.sample(PRIVATE, 6)
            hook_backup(self.repo, *paths, "a")
            for path in paths:
                self.plant(path)
            self.edit()

        self.repo.turn("S", work, label=self.marker("prompt"))

    def run_tests(self):
        self.session.test([word.format(self.marker("argument")) for word in self.random.choice(COMMANDS)])

    def save_brief(self):
        save(self.session)

    def restore(self):
        try:
            plan = self.session.plan_undo() if self.random.random() < 0.5 else self.session.plan_rewind("pre")
            self.repo.snaps.apply(plan)
        except SnapError as refused:
            assert refused.code in ("nothing-to-undo", "conflict", "not-captured"), refused.message

    def push(self):
        push(self.repo, "S")


@pytest.mark.parametrize("seed", range(int(os.environ.get("SEEDS", "3"))))
def test_no_marker_reaches_the_remote(repo, origin, other, seed):
    worker = Worker(repo, seed)
    steps = [worker.plant, worker.edit, worker.stage, worker.back_up, worker.turn, worker.run_tests] * 2
    steps += [worker.conflict, worker.save_brief, worker.restore, worker.push]
    worker.random.shuffle(steps)
    for step in steps:
        step()
    repo.write("a", "the last word\n")
    worker.session.post()
    worker.push()

    sent = everything_in(origin)
    assert set(re.findall(r"MARKER[\w-]*", sent)) == set()
    assert [digest for digest in worker.hashes if digest in sent] == []
    assert fetch(other) == {"S": "new"}
    assert other.git("show", "snapshots/S/post:a") == "the last word"
    assert other.snaps.fsck().problems == ()


def test_a_file_that_is_excluded_later_stays_too(repo, session, origin):
    repo.write("customers.csv", "MARKER\n")
    session.checkpoint()
    session.backup("customers.csv")
    repo.git("config", "snap.exclude", "*.csv")
    assert "without what is private or skipped: customers.csv" in repo.snap("push", "--yes").out
    assert "MARKER" not in everything_in(origin)


def test_a_git_folder_leaves_only_as_far_as_it_was_committed(repo, origin):
    repo.sh("git init -q --bare --template= fixture.git; echo COMMITTED > fixture.git/description")
    repo.commit("a fixture")
    repo.sh("echo MARKER > fixture.git/description; echo MARKER too > fixture.git/more; git add -A")
    repo.snaps.pre("S")
    push(repo, allow=["fixture.git"])
    assert origin.git("show", "snapshots/S/pre:fixture.git/description") == "COMMITTED"
    assert "MARKER" not in everything_in(origin)


def test_what_has_become_a_git_folder_since_stays_too(repo, session, origin):
    repo.write("half-made/config", "MARKER\n")
    session.checkpoint()
    repo.write("half-made/HEAD", "ref: refs/heads/main\n")
    push(repo)
    assert "MARKER" not in everything_in(origin)


def test_a_session_with_nothing_to_withhold_is_sent_as_it_is(repo, origin):
    repo.sh("echo rules > AGENTS.md; ln -s AGENTS.md CLAUDE.md; echo x > .env; echo more >> a; git add a")
    session = repo.snaps.pre("S")
    session.backup("a")
    session.test(["printf", "1..1\\nnot ok 1 - x\\n"])
    save(session)
    push(repo)
    assert origin.git("for-each-ref", "refs/snapshots") == repo.git("for-each-ref", "refs/snapshots")
