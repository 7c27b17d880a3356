from tests.real_agents.driver import Driver
from tests.real_agents.model import KEY, Call


class Claude(Driver):
    agent, title = "claude", "Claude Code"
    interactive = ("claude", "--permission-mode", "bypassPermissions")
    ready, queued = "bypass permissions", "queued messages"

    def variables(self):
        off = ("DISABLE_AUTOUPDATER", "DISABLE_TELEMETRY", "DISABLE_ERROR_REPORTING")
        off += tuple(
            f"CLAUDE_CODE_DISABLE_{x}" for x in ("NONESSENTIAL_TRAFFIC", "OFFICIAL_MARKETPLACE_AUTOINSTALL")
        )
        return {"ANTHROPIC_BASE_URL": self.url, "ANTHROPIC_API_KEY": KEY, **dict.fromkeys(off, "1")}

    def settings(self):
        answered = {
            "hasCompletedOnboarding": True,
            "bypassPermissionsModeAccepted": True,
            "customApiKeyResponses": {"approved": [KEY[-20:]]},
            "projects": {str(self.project): {"hasTrustDialogAccepted": True}},
        }
        return {".claude.json": answered}

    def headless(self, prompt, resume):
        return [*self.interactive, *["--continue"] * resume, "-p", prompt]

    def shell(self, command, **options):
        return Call("Bash", {"command": command, **options})

    def write(self, path, content):
        return Call("Write", {"file_path": str(self.project / path), "content": content})

    def edit(self, path, old, new):
        file = {"file_path": str(self.project / path)}
        return [Call("Read", file), Call("Edit", {**file, "old_string": old, "new_string": new})]


DRIVER = Claude
