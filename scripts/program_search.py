"""Run examples/search with the real GEPA and OpenEvolve and a scripted model, then verify both Runs.

pip install gepa openevolve && python scripts/program_search.py
"""

import json
import os
import subprocess
import sys
import tempfile
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from threading import Thread

sys.path.insert(0, str(Path(__file__).parent.parent / "examples/search"))

BUDGET = 32
ACTIONS = ["int(o[3] > 0)", "not Python at all", "int(o[2] + o[3] / 2 > 0)"]


def answers():
    """A fair Program, one that is refused, and then good ones that differ in a comment."""
    for number in range(1000):
        action = ACTIONS[min(number, len(ACTIONS) - 1)]
        source = (
            f"class P:\n    def act(self, o): return {action}\ndef make_policy(c): return P()  # {number}"
        )
        yield f"```python\n{source}\n```"


def gepa(record):
    import with_gepa

    script = answers()
    return with_gepa.search("CartPole-v1", lambda prompt: next(script), record, BUDGET)


def openevolve(record):
    import with_openevolve

    script = answers()

    class Model(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            answer = {"choices": [{"message": {"role": "assistant", "content": next(script)}}]}
            self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Type: application/json\r\n\r\n")
            self.wfile.write(json.dumps(answer).encode())

    with HTTPServer(("127.0.0.1", 0), Model) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        os.environ.update(OPENAI_API_KEY="dummy", OPENAI_BASE_URL=f"http://127.0.0.1:{server.server_port}")
        return with_openevolve.search("CartPole-v1", "scripted", record, BUDGET)


def main():
    with tempfile.TemporaryDirectory() as folder:
        for search in (gepa, openevolve):
            result = search(record := Path(folder, search.__name__))
            scores = [submission.feedback.score for submission in result.submissions]
            print(f"{search.__name__}: {result.terminal_reason}, scores {scores}, reward {result.reward}")
            assert result.terminal_reason == "finished" and result.reward > 0.9
            subprocess.run([sys.executable, "-m", "evopolicygym", "verify", record], check=True)


if __name__ == "__main__":
    main()
