"""A model server on loopback that plays a script, in each provider's protocol.

It also stands in for the operator's own proxy: whatever host a CONNECT names, it answers itself.
"""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

INPUT, CACHED, OUTPUT = 1000, 400, 50  # tokens of each answer; the input includes the cached
HANG = object()
_SHELL_TOOLS = ("Bash", "bash", "exec_command", "run_shell_command", "exec")


class ScriptedModel(ThreadingHTTPServer):
    """A step is a shell command, a (tool, arguments) pair, an HTTP status for all that follows, or HANG."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.script, self.requests, self.headers, self.tunnels = [], [], [], []
        self.answers, self.tls = 0, None
        self.hanging, self.closing = threading.Event(), threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def close(self):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, request, address):
        """A tool that is ended drops its connections."""


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_CONNECT(self):
        self.server.tunnels.append(self.path)
        self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
        self.request = self.server.tls.wrap_socket(self.connection, server_side=True)
        self.setup()
        self.handle_one_request()
        self.request.close()

    def do_GET(self):
        self._send(404, "application/json", "{}")

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        protocol = next((play for end, play in _PROTOCOLS.items() if end in self.path), None)
        if not protocol or "count_tokens" in self.path:
            return self.do_GET()
        self.server.requests.append(body)
        self.server.headers.append(str(self.headers))
        step = self._next_step(body)
        if step is HANG:
            self.server.hanging.set()
            return self.server.closing.wait()
        if isinstance(step, int):
            kind = {401: "authentication_error", 429: "rate_limit_error"}.get(step, "invalid_request_error")
            error = {"type": kind, "message": kind, "code": step}
            return self._send(step, "application/json", json.dumps({"type": "error", "error": error}))
        self.server.answers += 1
        answer = protocol(body, f"id{len(self.server.requests)}", step)
        if isinstance(answer, dict):
            return self._send(200, "application/json", json.dumps(answer))
        events = (
            (f"event: {e['type']}\n" if "type" in e else "") + f"data: {json.dumps(e)}\n\n" for e in answer
        )
        return self._send(200, "text/event-stream", "".join(events))

    def _next_step(self, body):
        script = self.server.script
        offered = json.dumps([body.get("tools"), body.get("input")])
        shell = next((name for name in _SHELL_TOOLS if f'"name": "{name}"' in offered), None)
        if script and (script[0] is HANG or isinstance(script[0], int)):
            return script[0]
        step = script.pop(0) if script and shell else None
        step = step() if callable(step) else step
        if not isinstance(step, str):
            return step
        if shell == "exec_command":
            return shell, {"cmd": step, "yield_time_ms": 30_000}
        return shell, {"command": step, "description": "A step"}

    def _send(self, status, media_type, text):
        self.send_response(status)
        self.send_header("Content-Type", media_type)
        self.send_header("Content-Length", str(len(text)))
        self.send_header("Connection", "close")
        if status == 429:
            self.send_header("Retry-After-Ms", "1")
        self.end_headers()
        self.wfile.write(text.encode())


def _anthropic(body, id, call):
    usage = {"input_tokens": INPUT - CACHED, "cache_read_input_tokens": CACHED, "output_tokens": 1}
    message = {"id": id, "type": "message", "role": "assistant", "model": body["model"], "content": []}
    block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": "Done."}
    if call:
        block = {"type": "tool_use", "id": id, "name": call[0], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call[1])}
    stop = {"stop_reason": "tool_use" if call else "end_turn"}
    return [
        {"type": "message_start", "message": message | {"usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": stop, "usage": {"output_tokens": OUTPUT}},
        {"type": "message_stop"},
    ]


def _responses(body, id, call):
    item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Done."}]}
    if call and isinstance(call[1], str):
        item = {"type": "custom_tool_call", "call_id": id, "name": call[0], "input": call[1]}
    elif call:
        item = {"type": "function_call", "call_id": id, "name": call[0], "arguments": json.dumps(call[1])}
    usage = {
        "input_tokens": INPUT,
        "input_tokens_details": {"cached_tokens": CACHED},
        "output_tokens": OUTPUT,
        "total_tokens": INPUT + OUTPUT,
    }
    return [
        {"type": "response.created", "response": {"id": id}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": id, "usage": usage}},
    ]


def _chat(body, id, call):
    if not call and not body.get("stream"):  # mini-swe-agent stops by a command
        call = "bash", {"command": "echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT"}
    message = {"role": "assistant", "content": "Done."}
    if call:
        function = {"name": call[0], "arguments": json.dumps(call[1])}
        message["tool_calls"] = [{"index": 0, "id": id, "type": "function", "function": function}]
    usage = {
        "prompt_tokens": INPUT,
        "prompt_tokens_details": {"cached_tokens": CACHED},
        "completion_tokens": OUTPUT,
        "total_tokens": INPUT + OUTPUT,
    }
    choice = {"index": 0, "finish_reason": "tool_calls" if call else "stop"}
    answer = {"id": id, "created": 1, "model": body["model"], "usage": usage}
    if body.get("stream"):
        return [answer | {"choices": [choice | {"delta": message}]}]
    return answer | {"choices": [choice | {"message": message}]}


def _gemini(body, id, call):
    part = {"functionCall": {"name": call[0], "args": call[1]}} if call else {"text": "Done."}
    usage = {
        "promptTokenCount": INPUT,
        "cachedContentTokenCount": CACHED,
        "candidatesTokenCount": OUTPUT - 10,
        "thoughtsTokenCount": 10,
        "totalTokenCount": INPUT + OUTPUT,
    }
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
    return [{"candidates": [candidate], "usageMetadata": usage}]


_PROTOCOLS = {
    "/messages": _anthropic,
    "/responses": _responses,
    "/chat/completions": _chat,
    ":streamGenerateContent": _gemini,
}
