"""`evopolicygym serve`, with the MCP SDK's own client."""

import asyncio
import base64
import json
import subprocess
import sys

from mcp import Client, StdioServerParameters
from report.runs import command
from toys import FIRST, policy_source

SERVE = ["-m", "evopolicygym", "serve", "CartPole-v1", "--budget=4", "--validation=0", "--assessment=2"]


def test_a_client_finishes_a_run_and_sees_its_pictures(tmp_path):
    async def play():
        arguments = [*SERVE, "--out", str(tmp_path), "--option", "contact_sheet=1"]
        async with Client(StdioServerParameters(command=sys.executable, args=arguments)) as client:

            async def call(tool, refused=False, **arguments):
                answer = await client.call_tool(tool, arguments)
                assert answer.is_error == refused, answer
                return answer.content

            tools = {tool.name for tool in (await client.list_tools()).tools}
            assert tools == {"task", "write", "read", "shell", "submit", "finish"}
            assert not any(tmp_path.iterdir())
            assert "make_policy" in (await call("task"))[0].text
            await call("write", path="program/policy.py", content=policy_source("return 0"))
            assert "invalid_request" in (await call("submit", refused=True, episodes="9"))[0].text

            told, name, picture = await call("submit", episodes="0:2")
            assert json.loads(told.text)["episodes_remaining"] == 2
            assert picture.mime_type == "image/png" and base64.b64decode(picture.data).startswith(b"\x89PNG")
            assert await call("read", path=f"feedback/submissions/{FIRST}/{name.text}") == [picture]
            await call("shell", command="echo text > analysis/not.png")
            assert "no picture" in (await call("read", refused=True, path="analysis/not.png"))[0].text
            assert "outside" in (await call("read", refused=True, path="../journal.jsonl"))[0].text

            await call("finish", ids=[FIRST])
            assert "session_closed" in (await call("submit", refused=True, episodes="0"))[0].text

    asyncio.run(play())
    document = json.loads((tmp_path / "run.json").read_text())
    assert (document["terminal_reason"], document["agent"]["confined"]) == ("finished", False)
    command("verify", tmp_path)
    again = subprocess.run(
        [sys.executable, *SERVE, "--out", tmp_path], input="", capture_output=True, text=True
    )
    assert (again.returncode, again.stdout) == (1, "") and "not empty" in again.stderr


def test_the_host_picks_when_the_client_leaves(tmp_path):
    client = {
        "protocolVersion": "2025-06-18",
        "capabilities": {},
        "clientInfo": {"name": "a", "version": "1"},
    }
    messages = [
        {"id": 1, "method": "initialize", "params": client},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/call", "params": {"name": "submit", "arguments": {"episodes": "0"}}},
    ]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, *SERVE, "--out", tmp_path], **pipes) as server:
        for message in messages:
            print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)
            assert "id" not in message or "result" in json.loads(server.stdout.readline())
        assert server.communicate()[0] == ""
    document = json.loads((tmp_path / "run.json").read_text())
    assert server.returncode == 0 and document["host_picked"] and document["assessment"]
