"""An agent, a second conversation, a person and git all change one work tree, at random."""

import random
from itertools import count

import pytest

from gitsnap import SnapError
from gitsnap.store.retention import compact_private
from tests.steps.agent import Agent
from tests.survival.forking import EXHAUSTIVE

HANDS = ("agent", "second", "person")
PATHS = ("one", "d/two", "new", "made/by/someone", ".env")
# Each hand adds lines under its own heading, far enough from the others to merge.
EMPTY = "".join(f"[{hand}]\n" + "".join(f"{hand} filler {n}\n" for n in range(4)) for hand in HANDS)
GIT_COMMANDS = (
    "git reset -q --hard",
    "git clean -fdxq",
    "git checkout -q -- .",
    "git add -A; git commit -qm work",
    "git reset -q --hard origin/main",
    "git stash -uq; git stash drop -q",
    "rm -rf d made",
)


class Scene:
    def __init__(self, repo, seed):
        self.repo, self.random, self.numbers = repo, random.Random(seed), count()
        for path in ("one", "d/two"):
            repo.write(path, EMPTY)
        repo.sh("echo .env >.gitignore; git add -A; git commit -qm start; git push -q")
        self.mate = repo.clone("mate")
        self.agent, self.second = Agent(repo), Agent(repo, "second")
        self.second.prompt()
        self.turn, self.seen, self.log = 0, set(), []
        self.begin_turn()

    def begin_turn(self):
        self.turn += 1
        self.agent.prompt(f"turn {self.turn}")
        self.written = {hand: set() for hand in (*HANDS, "mate")}

    def contents(self):
        files = (self.repo.path / path for path in (*PATHS, "theirs"))
        return {str(file): file.read_text() for file in files if file.exists()}

    def lines(self):
        return {line for text in self.contents().values() for line in text.splitlines()}

    def edited(self, hand):
        path, line = self.random.choice(PATHS), f"{hand} wrote {next(self.numbers)}"
        self.written[hand].add(line)
        self.log.append(f"{line} in {path}")
        text = self.contents().get(str(self.repo.path / path), EMPTY)
        return path, text.replace(f"[{hand}]\n", f"[{hand}]\n{line}\n")

    def call(self, hand):
        agent, (path, text) = getattr(self, hand), self.edited(hand)
        if self.random.random() < 0.5:
            agent.write(path, text)
        else:
            agent.shell(f"mkdir -p $(dirname {path}); printf %s '{text}' >{path}")
        self.seen.update(self.contents().values())

    def run_git(self, command=None):
        self.log.append(command or self.random.choice(GIT_COMMANDS))
        self.agent.shell(self.log[-1])
        self.seen.update(self.contents().values())

    def pull(self):
        line = f"mate wrote {next(self.numbers)}"
        self.written["mate"].add(line)
        self.mate.sh(f"echo {line} >>theirs; git add -A; git commit -qm theirs; git push -q")
        self.run_git("git pull -q --no-rebase --no-edit")

    def end_turn(self):
        self.agent.stop()
        if self.random.random() < 0.4:
            self.repo.write(*self.edited("person"))
        self.log.append(f"undo @{self.turn}")
        files, lines = self.repo.files(), self.lines()
        try:
            self.agent.undo(f"@{self.turn}")
        except SnapError as error:
            assert error.code in ("conflict", "nothing-to-undo"), (error.message, self.log)
            assert self.repo.files() == files
        else:
            others = set().union(*(made for hand, made in self.written.items() if hand != "agent"))
            assert lines & others <= self.lines(), self.log
            assert not self.written["agent"] & self.lines(), self.log
        self.begin_turn()

    def play(self, moves):
        choices = {
            lambda: self.call("agent"): 5,
            lambda: self.call("second"): 2,
            lambda: self.repo.write(*self.edited("person")): 2,
            self.run_git: 3,
            self.pull: 1,
            self.end_turn: 2,
        }
        for move in self.random.choices(list(choices), choices.values(), k=moves):
            move()
        self.end_turn()


@pytest.mark.parametrize("seed", range(40 if EXHAUSTIVE else 3))
def test_every_content_can_be_had_back_and_undo_spares_the_others(repo, seed):
    scene = Scene(repo, seed)
    scene.play(18)
    with repo.opened() as opened:
        compact_private(opened)
    repo.sh("git reflog expire --expire=now --all; git gc -q --prune=now")
    stores = ("--git-dir=.git", "--git-dir=.git/gitsnap/private.git")
    shared, private = (
        repo.run("git", store, "cat-file", "--batch-all-objects", "--batch").out for store in stores
    )
    assert [text for text in scene.seen if f" blob {len(text)}\n{text}" not in shared + private] == [], (
        scene.log
    )
    assert repo.snaps.fsck().problems == ()
