"""A model that follows scripts, behind the four wire formats that agents speak."""

import contextlib
import itertools
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

KEY = "not-a-real-key-only-the-scripted-model-sees-it"
DONE = "All done."
# An agent's own requests for a summary or a suggestion carry its tools too.
_ASIDES = ("Respond with TEXT ONLY", "CONTEXT CHECKPOINT COMPACTION", "[SUGGESTION MODE")
_ASIDES += ("You MUST use this format for your response", "detailed summary")
_SUMMARY = "## Objective\n- Nothing much."  # OpenCode 2 checks the heading
_serial = itertools.count(1)


class Call(NamedTuple):
    """A call of one of the agent's tools. With text for `arguments` it is a freeform call."""

    tool: str
    arguments: dict | str
    namespace: str | None = None


def _anthropic(step, request, tokens):
    number, calls = next(_serial), isinstance(step, Call)
    if calls:
        block = {"type": "tool_use", "id": f"toolu_{number}", "name": step.tool, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(step.arguments)}
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": step}
    usage = {"input_tokens": tokens, "output_tokens": 9}
    head = {"id": f"msg_{number}", "type": "message", "role": "assistant", "model": request.get("model")}
    yield {"type": "message_start", "message": {**head, "content": [], "usage": usage}}
    yield {"type": "content_block_start", "index": 0, "content_block": block}
    yield {"type": "content_block_delta", "index": 0, "delta": delta}
    yield {"type": "content_block_stop", "index": 0}
    ending = {"stop_reason": "tool_use" if calls else "end_turn"}
    yield {"type": "message_delta", "delta": ending, "usage": usage}
    yield {"type": "message_stop"}


def _responses(step, request, tokens):
    number = next(_serial)
    if isinstance(step, str):
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": step}]}
    else:
        item = {"call_id": f"call_{number}", "name": step.tool}
        item |= {"namespace": step.namespace} if step.namespace else {}
        if isinstance(step.arguments, str):
            item |= {"type": "custom_tool_call", "input": step.arguments}
        else:
            item |= {"type": "function_call", "arguments": json.dumps(step.arguments)}
    usage = {"input_tokens": tokens, "output_tokens": 9, "total_tokens": tokens + 9}
    response = {"id": f"resp_{number}", "usage": usage}
    yield {"type": "response.created", "response": response}
    yield {"type": "response.output_item.done", "output_index": 0, "item": {"id": f"it_{number}", **item}}
    yield {"type": "response.completed", "response": response}


def _gemini(step, request, tokens):
    is_text = isinstance(step, str)
    part = {"text": step} if is_text else {"functionCall": {"name": step.tool, "args": step.arguments}}
    yield {
        "candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}],
        "usageMetadata": {
            "promptTokenCount": tokens,
            "candidatesTokenCount": 9,
            "totalTokenCount": tokens + 9,
        },
    }


def _chat(step, request, tokens):
    number = next(_serial)
    message, ending = {"role": "assistant", "content": step}, "stop"
    if isinstance(step, Call):
        function = {"name": step.tool, "arguments": json.dumps(step.arguments)}
        call = {"index": 0, "id": f"call_{number}", "type": "function", "function": function}
        message, ending = {"role": "assistant", "content": None, "tool_calls": [call]}, "tool_calls"
    head = {"id": f"chat_{number}", "created": 1, "model": request.get("model")}
    tail = {"usage": {"prompt_tokens": tokens, "completion_tokens": 9, "total_tokens": tokens + 9}}
    if request.get("stream"):
        head["object"] = "chat.completion.chunk"
        yield {**head, "choices": [{"index": 0, "delta": message, "finish_reason": None}]}
        yield {**head, "choices": [{"index": 0, "delta": {}, "finish_reason": ending}], **tail}
    else:
        choice = {"index": 0, "message": message, "finish_reason": ending}
        yield {**head, "object": "chat.completion", "choices": [choice], **tail}


_FORMATS = {
    "/messages": _anthropic,
    "/responses": _responses,
    "generatecontent": _gemini,
    "/chat/completions": _chat,
}


def _spelled(text):
    return json.dumps(text)[1:-1]


class Model(ThreadingHTTPServer):
    """Answers on a socket that already listens. `requests` are the bodies that a script answered.

    A step is text, a `Call`, or a function that runs when its turn comes and returns one of those.
    `tokens` is how long it says that a request was.
    """

    def __init__(self, listener):
        super().__init__(listener.getsockname(), _Handler, bind_and_activate=False)
        self.socket.close()
        self.socket = listener
        self.url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        self.requests, self.scripts, self.needs_tools = [], {}, True
        self.tokens = 9
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def script(self, prompt, *steps):
        """Answer with these steps wherever the user has said `prompt`. The newest script that fits wins."""
        self.scripts[prompt] = [s for step in steps for s in (step if isinstance(step, list) else [step])]

    def heard(self, text):
        """How often the latest request holds the text."""
        return json.dumps(self.requests[-1]).count(_spelled(text))

    def next_step(self, request):
        items = request.get("messages") or request.get("input") or request.get("contents") or []
        items = [item for item in items if isinstance(item, dict)]
        said = json.dumps([item for item in items if item.get("role") == "user"])
        prompt = next((prompt for prompt in reversed(self.scripts) if _spelled(prompt) in said), None)
        has_tools = any(part.get("tools") for part in (request, *items)) or not self.needs_tools
        aside = (request.get("text") or {}).get("format") or any(a in json.dumps(items[-2:]) for a in _ASIDES)
        if prompt is None or aside or not has_tools:
            return (
                _SUMMARY if "## Objective" in json.dumps(items[-1:]) else "<summary>Nothing much.</summary>"
            )
        self.requests.append(request)
        step = self.scripts[prompt].pop(0) if self.scripts[prompt] else DONE
        return step() if callable(step) else step


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        path = self.path.partition("?")[0].lower()
        speak = next((speak for ending, speak in _FORMATS.items() if path.endswith(ending)), None)
        if "count" in path:
            return self._send(200, json.dumps({"input_tokens": 9, "totalTokens": 9}))
        if speak is None:
            return self._send(404, "{}")
        events = list(speak(self.server.next_step(request), request, self.server.tokens))
        if not (request.get("stream") or "stream" in path):
            return self._send(200, json.dumps(events[0]))
        text = "".join(
            f"event: {e.get('type')}\n" * ("type" in e) + f"data: {json.dumps(e)}\n\n" for e in events
        )
        return self._send(200, text + "data: [DONE]\n\n" * (speak is _chat), "text/event-stream")

    do_GET = do_HEAD = do_POST

    def _send(self, status, text, kind="application/json"):
        with contextlib.suppress(OSError):  # the agent may have left
            self.send_response(status)
            self.send_header("Content-Type", kind)
            self.send_header("Content-Length", str(len(text)))
            self.end_headers()
            self.wfile.write(text.encode())

    def log_message(self, *args):
        pass
