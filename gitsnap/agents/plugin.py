"""Agents without command hooks. A plugin of ours sends their events, in the usual protocol."""

from gitsnap.agents.adapter import Adapter
from gitsnap.agents.payload import Payload
from gitsnap.recorder.events import Event


class PluginAdapter(Adapter):
    """An agent whose hooks are `plugins/<plugin>.js`."""

    plugin = ""

    def parse(self, payload: Payload) -> Event | None:
        event = super().parse(payload)
        return event and event._replace(
            call=event.call._replace(still_running=payload.get("tool_response", "running") is True),
            continues=payload.get("continues") is True,
        )
