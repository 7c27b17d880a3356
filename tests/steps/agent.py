"""A stand-in agent that sends both events of every call straight to the recorder."""

from itertools import count

from gitsnap.api.environment import read_environment
from gitsnap.recorder import events
from gitsnap.recorder.delivery import deliver
from gitsnap.recorder.events import Event, ToolCall
from tests.watcher.watching import WITH_WATCHER, through_events


class Agent:
    def __init__(self, repo, conversation="first"):
        self.repo, self.conversation, self._ids = repo, conversation, count()
        self.warnings = []

    def send(self, kind, **fields):
        event = Event(kind, kind, "claude", self.conversation, str(self.repo.path), **fields)
        reply = through_events(self.repo, event) if WITH_WATCHER else deliver(event, read_environment())
        assert "could not record" not in reply.warning, reply.warning
        self.warnings += [reply.warning] if reply.warning else []
        return reply

    def prompt(self, text="go", **fields):
        reply = self.send(events.PROMPT, prompt=text, **fields)
        env = {"ANY_SESSION_ID": self.conversation}
        if not hasattr(self, "session"):
            self.session = self.repo.snaps.session(self.repo.snap("--json", env=env).json["session"]["name"])
        return reply

    def stop(self, message=""):
        return self.send(events.TURN_END, message=message)

    def begin(self, **fields):
        call = ToolCall(id=str(next(self._ids)), folder=str(self.repo.path), **fields)
        self.send(events.BEFORE_TOOL, call=call)
        return call

    def finish(self, call, **fields):
        self.send(events.AFTER_TOOL, call=call._replace(**fields))

    def write(self, path, content):
        call = self.begin(tool="Write", paths=(str(self.repo.path / path),))
        self.repo.write(path, content)
        self.finish(call)

    def shell(self, command):
        call = self.begin(tool="Bash", command=command)
        done = self.repo.run("sh", "-c", command)
        self.finish(call, output=done.out + done.err, exit_code=done.code)

    def steps(self, turn=1):
        return [(step.owner, *step.paths) for step in self.session.show(f"@{turn}").steps]

    def undo(self, *spec, **options):
        plan = self.session.plan_undo(*spec, **options)
        self.repo.snaps.apply(plan)
        return plan
