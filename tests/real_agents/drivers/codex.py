import tomlkit

from tests.real_agents.driver import Driver, patch_text
from tests.real_agents.model import KEY, Call


class Codex(Driver):
    agent, title = "codex", "Codex"
    tells_exit_codes = False
    has_patch_tool = True
    unasked = ("--dangerously-bypass-approvals-and-sandbox", "--dangerously-bypass-hook-trust")
    interactive = ("codex", "--no-daemon", *unasked)
    ready, queued = "Ask Codex", "to be submitted after"

    def variables(self):
        return {"SCRIPTED_KEY": KEY}

    def settings(self):
        provider = {
            "name": "x",
            "base_url": f"{self.url}/v1",
            "env_key": "SCRIPTED_KEY",
            "wire_api": "responses",
        }
        config = {
            "model": "gpt-5.5",
            "model_provider": "scripted",
            "model_providers": {"scripted": provider},
            "projects": {str(self.project): {"trust_level": "trusted"}},
            "notice": {"model_migrations": {"gpt-5.5": "gpt-6-sol"}},  # already offered and declined
            "check_for_update_on_startup": False,
            "web_search": "disabled",
            "analytics": {"enabled": False},
            "feedback": {"enabled": False},
            "otel": dict.fromkeys(("exporter", "trace_exporter", "metrics_exporter"), "none"),
            "features": dict.fromkeys(("apps", "plugins", "daemon_updates", "in_app_updates"), False),
        }
        return {".codex/config.toml": tomlkit.dumps(config)}

    def headless(self, prompt, resume):
        return ["codex", "exec", *self.unasked, *["resume", "--last"] * resume, prompt]

    def shell(self, command, **options):
        return Call("exec_command", {"cmd": command, "yield_time_ms": 30_000, **options})

    def write(self, path, content):
        return Call("apply_patch", patch_text("Add", path, *(f"+{line}" for line in content.splitlines())))

    def edit(self, path, old, new):
        return Call("apply_patch", patch_text("Update", path, "@@", f"-{old}", f"+{new}"))


DRIVER = Codex
