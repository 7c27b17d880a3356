from tests.real_agents.driver import Driver
from tests.real_agents.model import KEY, Call


class Gemini(Driver):
    agent, title = "gemini", "Gemini CLI"
    interactive = ("gemini", "--approval-mode", "yolo")
    ready = "Type your message"

    def variables(self):
        return {
            "GOOGLE_GEMINI_BASE_URL": self.url,
            "GEMINI_API_KEY": KEY,
            "GEMINI_TELEMETRY_ENABLED": "false",
        }

    def settings(self):
        settings = {
            "model": {"name": "gemini-2.5-pro"},
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "telemetry": {"enabled": False},
            "privacy": {"usageStatisticsEnabled": False},
            "general": dict.fromkeys(("enableAutoUpdate", "enableAutoUpdateNotification"), False),
        }
        trusted = {str(self.project): "TRUST_FOLDER"}
        return {".gemini/settings.json": settings, ".gemini/trustedFolders.json": trusted}

    def headless(self, prompt, resume):
        return [*self.interactive, *["--resume", "latest"] * resume, "-p", prompt]

    def shell(self, command, **options):
        return Call("run_shell_command", {"command": command, **options})

    def read(self, path):
        return Call("read_file", {"file_path": path})

    def write(self, path, content):
        return Call("write_file", {"file_path": path, "content": content})

    def edit(self, path, old, new):
        return Call(
            "replace", {"file_path": path, "old_string": old, "new_string": new, "instruction": "Do it."}
        )


DRIVER = Gemini
