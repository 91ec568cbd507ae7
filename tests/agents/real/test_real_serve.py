"""A maker's own program as the client of `evopolicygym serve`. `.ci/agents` runs this."""

import json
import subprocess
import sys

from agents.real.test_real_tools import KEY, POLICY, operator, pytestmark  # noqa: F401


def test_claude_code_finishes_a_run_through_serve(operator):  # noqa: F811
    serve = ["-m", "evopolicygym", "serve", "CartPole-v1", "--out", str(operator.record)]
    serve += ["--validation=0", "--assessment=2", "--option", "contact_sheet=1"]
    # With alwaysLoad it waits for the server, and offers its tools without a search for them.
    servers = {"mcpServers": {"gym": {"command": sys.executable, "args": serve, "alwaysLoad": True}}}
    operator.model.script = [
        ("mcp__gym__task", {}),
        ("mcp__gym__write", {"path": "program/policy.py", "content": POLICY}),
        ("mcp__gym__submit", {"episodes": "0:2"}),
        ("mcp__gym__finish", {}),
    ]
    settings = {"ANTHROPIC_API_KEY": KEY, "ANTHROPIC_BASE_URL": operator.model.url, "MCP_TIMEOUT": "120000"}
    settings["MCP_CONNECT_TIMEOUT_MS"] = settings["MCP_TIMEOUT"]
    subprocess.run(
        ["claude", "-p", "Do the task.", "--mcp-config", json.dumps(servers), "--allowedTools", "mcp__gym"],
        env=operator.environment | settings,
        cwd=operator.home,
        check=True,
    )
    told = json.dumps(operator.model.requests[-1]["messages"])
    assert "make_policy(context)" in told and '"media_type": "image/png"' in told
    document = json.loads((operator.record / "run.json").read_text())
    assert document["terminal_reason"] == "finished" and document["assessment"]["score"] > 50
    assert json.loads(operator.command("verify", operator.record).communicate()[0])["passed"]
