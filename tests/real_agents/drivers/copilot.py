from tests.real_agents.driver import Driver, patch_text
from tests.real_agents.model import KEY, Call


class Copilot(Driver):
    agent, title = "copilot", "Copilot CLI"
    has_patch_tool = True
    interactive = ("copilot", "--allow-all-tools", "--no-auto-update", "--disable-builtin-mcps")
    ready = "commands"

    def variables(self):
        return {
            "COPILOT_OFFLINE": "true",
            "COPILOT_AUTO_UPDATE": "false",
            "COPILOT_PROVIDER_BASE_URL": f"{self.url}/v1",
            "COPILOT_PROVIDER_API_KEY": KEY,
            "COPILOT_MODEL": "scripted",
        }

    def settings(self):
        return {".copilot/config.json": {"trustedFolders": [str(self.project)]}}

    def headless(self, prompt, resume):
        model = "gpt-5.3-codex" if resume else "scripted"  # only a GPT model gets the patch tool
        return [*self.interactive, "--model", model, *["--continue"] * resume, "-p", prompt]

    def shell(self, command, **options):
        patience = {} if "mode" in options else {"initial_wait": 120}
        return Call("bash", {"command": command, "description": "Run it", **patience, **options})

    def write(self, path, content):
        return Call("create", {"path": str(self.project / path), "file_text": content})

    def edit(self, path, old, new):
        return Call("edit", {"path": str(self.project / path), "old_str": old, "new_str": new})

    def patch(self, path, old, new):
        return Call("apply_patch", {"input": patch_text("Update", path, "@@", f"-{old}", f"+{new}")})


DRIVER = Copilot
