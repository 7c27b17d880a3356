from tests.real_agents.driver import Driver, patch_text
from tests.real_agents.model import KEY, Call


class OpenCode(Driver):
    agent, title = "opencode", "OpenCode 1"
    has_patch_tool = True
    command = ("opencode", "run")
    patch_tool = "apply_patch"
    ready = "Ask anything"

    @property
    def interactive(self):
        return [word for word in self.command if word != "run"]

    def variables(self):
        off = ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS", "FREE_MODELS")
        return {"npm_config_offline": "true", **{f"{self.agent.upper()}_DISABLE_{x}": "1" for x in off}}

    def configuration(self):
        models = {name: {"limit": {"context": 200_000, "output": 8000}} for name in ("plain", "gpt-5")}
        options = {"baseURL": f"{self.url}/v1", "apiKey": KEY}
        return {
            "model": "scripted/plain",
            "provider": {
                "scripted": {"npm": "@ai-sdk/openai-compatible", "options": options, "models": models}
            },
            "enabled_providers": ["scripted"],
            "autoupdate": False,
            "share": "disabled",
            "permission": {"edit": "allow", "bash": "allow"},
        }

    def settings(self):
        return {f".config/{self.agent}/{self.agent}.json": self.configuration()}

    def headless(self, prompt, resume):
        # Only a GPT model gets the patch tool.
        return [*self.command, *["--continue", "--model", "scripted/gpt-5"] * resume, *prompt.split(" ")]

    def shell(self, command):
        return Call("bash", {"command": command, "description": "Run it"})

    def write(self, path, content):
        return Call("write", {"filePath": str(self.project / path), "content": content})

    def edit(self, path, old, new):
        file = {"filePath": str(self.project / path)}
        return [Call("read", file), Call("edit", {**file, "oldString": old, "newString": new})]

    def patch(self, path, old, new):
        return Call(self.patch_tool, {"patchText": patch_text("Update", path, "@@", f"-{old}", f"+{new}")})


DRIVER = OpenCode
