"""One adapter for each agent. To add an agent, write its file here and add its name below."""

from importlib import import_module

from gitsnap.agents.adapter import Adapter

_AGENTS = (
    "claude",
    "codex",
    "gemini",
    "copilot",
    "opencode",
    "kilo",
    "qwen",
    "pi",
    "cursor",
)

ADAPTERS: dict[str, Adapter] = {name: import_module(f"{__name__}.{name}").ADAPTER for name in _AGENTS}
INSTALLABLE = [name for name, adapter in ADAPTERS.items() if adapter.installable]
