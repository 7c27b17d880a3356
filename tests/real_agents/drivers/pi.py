from tests.real_agents.driver import Driver
from tests.real_agents.model import KEY, Call


class Pi(Driver):
    agent, title = "pi", "pi"
    interactive = ("pi", "--provider", "scripted", "--model", "plain", "--approve")
    ready = "git-snap.js"

    def variables(self):
        return {"PI_OFFLINE": "1", "PI_TELEMETRY": "0", "PI_SKIP_VERSION_CHECK": "1"}

    def settings(self):
        provider = {"baseUrl": f"{self.url}/v1", "api": "openai-completions", "apiKey": KEY}
        return {
            ".pi/agent/models.json": {"providers": {"scripted": {**provider, "models": [{"id": "plain"}]}}},
            ".pi/agent/settings.json": {
                "enableInstallTelemetry": False,
                "compaction": {"keepRecentTokens": 1},
            },
        }

    def headless(self, prompt, resume):
        return [*self.interactive, *["--continue"] * resume, "-p", prompt]

    def shell(self, command):
        return Call("bash", {"command": command})

    def write(self, path, content):
        return Call("write", {"path": path, "content": content})

    def edit(self, path, old, new):
        return Call("edit", {"path": path, "edits": [{"oldText": old, "newText": new}]})


DRIVER = Pi
