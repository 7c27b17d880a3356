"""A stand-in for Claude Code that keeps a transcript."""

import json
import uuid
from datetime import datetime, timezone
from pathlib import Path

from gitsnap.api.environment import read_environment
from gitsnap.recorder import events
from gitsnap.recorder.delivery import deliver
from gitsnap.recorder.events import Event


class Talker:
    def __init__(self, repo, agent="claude"):
        self.repo, self.agent, self.id = repo, agent, str(uuid.uuid4())
        self.file = Path.home() / f"{self.id}.jsonl"

    def send(self, kind, **fields):
        """Return the warning."""
        event = Event(
            kind, kind, self.agent, self.id, str(self.repo.path), transcript=str(self.file), **fields
        )
        return deliver(event, read_environment()).warning

    def note(self, kind, content):
        entry = {
            "type": kind,
            "sessionId": self.id,
            "cwd": str(self.repo.path),
            "message": {"content": content},
        }
        with self.file.open("a") as file:
            print(json.dumps({**entry, "timestamp": datetime.now(timezone.utc).isoformat()}), file=file)

    def begin(self, word, output="ok"):
        assert not self.send(events.PROMPT, prompt=f"ask {word}")
        self.note("user", f"ask {word}")
        self.repo.write("a", f"{len(word)} {word[::-1]}\n")
        self.note("assistant", [{"type": "tool_use", "name": "Write", "input": {"file_path": "a"}}])
        self.note("user", [{"type": "tool_result", "content": output}])

    def stop(self, word=""):
        """Return the warning, once the transcript is stored."""
        warning = self.send(events.TURN_END, message=f"answer {word}")
        with self.repo.opened() as opened, opened.tree_lock:
            return warning

    def turns(self, *words, output="ok"):
        for word in words:
            self.begin(word, output)
            self.note("assistant", [{"type": "text", "text": f"answer {word}"}])
            assert not self.stop(word)
        return self


def all_objects(repo, git_dir=".git"):
    return repo.git(f"--git-dir={git_dir}", "cat-file", "--batch-all-objects", "--batch")


def private_objects(repo):
    return all_objects(repo, ".git/gitsnap/private.git")


def said(session, turn):
    return [
        message.text for message in session.conversation(turn).messages if message.role in ("user", "agent")
    ]
