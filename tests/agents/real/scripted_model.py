"""A model server on loopback that plays a script, in each provider's protocol.

It also stands in for the operator's own proxy: whatever host a CONNECT names, it answers itself.
"""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

INPUT, CACHED, OUTPUT = 1000, 400, 50  # tokens of each answer; the input includes the cached
HANG, FULL, MALFORMED, EMPTY = LASTING = object(), object(), object(), object()
_SHELL_TOOLS = ("Bash", "bash", "exec_command", "run_shell_command", "exec")


class ScriptedModel(ThreadingHTTPServer):
    """A step is a shell command or a (tool, arguments) pair. An HTTP status or one of LASTING has no end."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.script, self.requests, self.headers, self.tunnels = [], [], [], []
        self.answers, self.input, self.tls = 0, 0, None
        self.listed, self.paths, self.redeemed = [], [], []  # models, addresses asked, and refresh tokens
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
        if self.path.endswith("/models") and self.server.listed:
            return self._send(200, "application/json", json.dumps({"data": self.server.listed}))
        return self._send(404, "application/json", "{}")

    def do_POST(self):
        content = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.paths.append(self.path)
        if self.path == "/oauth/token":
            self.server.redeemed.append(content)
            tokens = {
                "access_token": "renewed-access",
                "refresh_token": "renewed-refresh",
                "expires_in": 3600,
            }
            return self._send(200, "application/json", json.dumps(tokens))
        body = json.loads(content)
        protocol = next((play for end, play in _PROTOCOLS.items() if end in self.path), None)
        if not protocol or "count_tokens" in self.path:
            return self.do_GET()
        self.server.requests.append(body)
        self.server.headers.append(str(self.headers))
        step = self._next_step(body)
        if step is HANG:
            self.server.hanging.set()
            return self.server.closing.wait()
        if step is FULL:
            return self._send(400, "application/json", json.dumps({"error": _FULL[protocol]}))
        if isinstance(step, int):
            kind = {401: "authentication_error", 429: "rate_limit_error"}.get(step, "invalid_request_error")
            error = {"type": kind, "message": kind, "code": step}
            return self._send(step, "application/json", json.dumps({"type": "error", "error": error}))
        self.server.answers += 1
        self.server.input += INPUT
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
        if script and (script[0] in LASTING or isinstance(script[0], int)):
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
    if call in (MALFORMED, EMPTY):
        delta["text"] = "<invoke" if call is MALFORMED else ""
    elif call:
        block = {"type": "tool_use", "id": id, "name": call[0], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call[1])}
    stop = {"stop_reason": "end_turn" if call in (None, EMPTY) else "tool_use"}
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
    if call is EMPTY:
        item["content"] = []
    elif call is MALFORMED:
        item = {"type": "function_call", "call_id": id, "name": "exec_command", "arguments": "{"}
    elif call and isinstance(call[1], str):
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
    if call is EMPTY:
        message["content"], call = "", None
    elif call:
        name, arguments = ("bash", "{") if call is MALFORMED else (call[0], json.dumps(call[1]))
        function = {"name": name, "arguments": arguments}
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
    parts = [] if call else [{"text": "Done."}]
    if isinstance(call, tuple):
        parts = [{"functionCall": {"name": call[0], "args": call[1]}}]
    usage = {
        "promptTokenCount": INPUT,
        "cachedContentTokenCount": CACHED,
        "candidatesTokenCount": OUTPUT - 10,
        "thoughtsTokenCount": 10,
        "totalTokenCount": INPUT + OUTPUT,
    }
    reason = "MALFORMED_FUNCTION_CALL" if call is MALFORMED else "STOP"
    candidate = {"content": {"role": "model", "parts": parts}, "finishReason": reason}
    return [{"candidates": [candidate], "usageMetadata": usage}]


_PROTOCOLS = {
    "/messages": _anthropic,
    "/responses": _responses,
    "/chat/completions": _chat,
    ":streamGenerateContent": _gemini,
}
_FULL = {  # each provider's refusal of a request that is longer than the model's context
    _anthropic: {
        "type": "invalid_request_error",
        "message": "prompt is too long: 201429 tokens > 200000 maximum",
    },
    _responses: {
        "type": "invalid_request_error",
        "code": "context_length_exceeded",
        "message": "Your input exceeds the context window of this model.",
    },
    _chat: {
        "type": "invalid_request_error",
        "code": "context_length_exceeded",
        "message": "This model's maximum context length is 401 tokens. Your messages have 429 tokens.",
    },
    _gemini: {
        "code": 400,
        "status": "INVALID_ARGUMENT",
        "message": "The input token count (1048577) exceeds the maximum number of tokens allowed (1048576).",
    },
}
