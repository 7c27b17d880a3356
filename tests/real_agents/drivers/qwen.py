from tests.real_agents.driver import Driver
from tests.real_agents.model import KEY, Call


class Qwen(Driver):
    agent, title = "qwen", "Qwen Code"
    interactive = ("qwen", "--yolo")
    ready = "Type your message"

    def variables(self):
        return {
            "OPENAI_BASE_URL": f"{self.url}/v1",
            "OPENAI_API_KEY": KEY,
            "OPENAI_MODEL": "scripted",
            "QWEN_USAGE_STATISTICS_ENABLED": "0",
        }

    def settings(self):
        settings = {
            "general": {"enableAutoUpdate": False},
            "privacy": {"usageStatisticsEnabled": False},
            "telemetry": {"enabled": False},
            "memory": {"enableManagedAutoMemory": False, "enableManagedAutoDream": False},
            "security": {"auth": {"selectedType": "openai"}},
        }
        return {".qwen/settings.json": settings}

    def headless(self, prompt, resume):
        return ["qwen", "--yolo", *["--continue"] * resume, "-p", prompt]

    def shell(self, command, background=False):
        return Call("run_shell_command", {"command": command, "is_background": background})

    def write(self, path, content):
        return Call("write_file", {"file_path": str(self.project / path), "content": content})

    def edit(self, path, old, new):
        file = {"file_path": str(self.project / path)}
        return [Call("read_file", file), Call("edit", {**file, "old_string": old, "new_string": new})]


DRIVER = Qwen
