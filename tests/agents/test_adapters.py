"""The adapters with stand-ins for the tools. The real programs are tested in real/."""

import json
import os
import tomllib
from pathlib import Path

import gymnasium
import pytest
from agents.stand_ins import (
    FINISH,
    KEY,
    SUBMIT,
    TASK,
    install,
    install_mini,
    log,
    play,
    result,
    says,
    summary,
    write,
)
from toys import Till

from evopolicygym.agents import (
    ClaudeCode,
    Codex,
    GeminiCli,
    KimiCode,
    MiniSweAgent,
    OpenCode,
    Qoder,
    agent_names,
    load_agent,
)
from evopolicygym.errors import AgentRunError, ConfigError
from evopolicygym.run import resume

pytestmark = pytest.mark.usefixtures("home")


@pytest.mark.parametrize("name", sorted(agent_names().keys() - {"optimizer"}))
def test_a_missing_tool_and_a_missing_login_are_named_before_the_run(name, home):
    agent = load_agent(f"{name}:openai/model")
    with pytest.raises(AgentRunError, match=r"not installed.*`(npm|pipx) install "):
        play(agent)
    install_mini() if name == "mini-swe-agent" else install(agent.executable)
    with pytest.raises(AgentRunError, match=f"{name} is not logged in: "):
        play(agent)
    assert not (home / "record").exists()


@pytest.mark.parametrize(
    ("agent", "variable", "host"),
    [
        (ClaudeCode("sonnet", "high", "tool"), "ANTHROPIC_API_KEY", "api.anthropic.com:443"),
        (Codex("gpt", "high", "tool", False), "OPENAI_API_KEY", "api.openai.com:443"),
        (KimiCode("k2", "tool"), "KIMI_MODEL_API_KEY", "api.moonshot.ai:443"),
        (Qoder("auto", "high", "tool"), "QODER_PERSONAL_ACCESS_TOKEN", "*.qoder.sh:443"),
        (GeminiCli("pro", "tool"), "GEMINI_API_KEY", "generativelanguage.googleapis.com:443"),
        (OpenCode("groq/model", "high", "tool"), "GROQ_API_KEY", "api.groq.com:443"),
    ],
)
def test_a_tool_gets_its_own_key_and_host_only(agent, variable, host, monkeypatch):
    install("tool")
    monkeypatch.setenv(variable, KEY)
    monkeypatch.setenv("XAI_API_KEY", "another-provider")
    invocation = agent.build_invocation(TASK)
    assert invocation.hosts[0] == host
    assert {
        "name": agent.name,
        "version": "1.2.3",
        "model": agent.model,
    }.items() <= invocation.identity.items()
    assert KEY.encode() in invocation.all_secrets()
    assert KEY not in f"{invocation!r} {invocation.command}"
    assert "XAI_API_KEY" not in invocation.variables()
    if isinstance(agent, OpenCode):  # which reads its task from standard input
        assert invocation.home_files["task.md"] == TASK.instructions.encode()
    else:
        assert TASK.instructions in invocation.command[-1]
        assert invocation.recorded_command[-1].endswith("<task.md>")


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("codex", {"max_cost_usd": 1}, "cannot keep to a cost limit"),
        ("claude-code", {"max_cost_usd": 0}, "max_cost_usd"),
        ("claude-code", {"effort": "hihg"}, "effort"),
        ("claude-code", {"efort": "high"}, "Did you mean 'effort'"),
        ("claude-code", {"base_url": "localhost:8000"}, "must start with http"),
        ("claude-code", {"base_url": "https://user:secret@model.test"}, "no password"),
        ("claude-code", {"variables": "KEY=value"}, "only names"),
        ("qoder", {"base_url": "https://model.test"}, "no base_url"),
        ("opencode", {}, "opencode:MODEL"),
        ("claude", {}, "Did you mean 'claude-code'"),
    ],
)
def test_bad_options_are_refused(name, options, message):
    with pytest.raises(ConfigError, match=message):
        load_agent(name, options)


def test_a_name_is_taken_in_any_letter_case():
    assert load_agent("OPTIMIZER") == load_agent("optimizer")
    assert load_agent("Claude-Code:Sonnet") == ClaudeCode("Sonnet")


def test_a_package_adds_an_agent_by_entry_point(home, monkeypatch):
    write("site/extra-1.dist-info/METADATA", "Name: extra\nVersion: 1\n")
    write(
        "site/extra-1.dist-info/entry_points.txt", "[evopolicygym.agents]\nmine = evopolicygym.agents:Codex\n"
    )
    monkeypatch.syspath_prepend(home / "site")
    assert load_agent("mine:llama3:8b") == Codex("llama3:8b")


def test_of_the_users_settings_only_the_way_to_the_model_is_taken(monkeypatch):
    install("claude"), install("codex")
    provider = {"ANTHROPIC_BASE_URL": "http://model.test:81/a", "ANTHROPIC_AUTH_TOKEN": KEY}
    write(".claude/settings.json", "\ufeff" + json.dumps({"env": provider | {"OTHER": "1"}, "hooks": {}}))
    claude = ClaudeCode().build_invocation(TASK)
    assert provider.items() <= claude.variables().items() and "OTHER" not in claude.variables()
    assert (claude.hosts, claude.home_files) == (("model.test:81",), {})

    table = 'model_providers.own = {name = "é", base_url = "https://model.test/v1", env_key = "OWN"}'
    write(".codex/config.toml", f'model_provider = "own"\nnotify = ["hook"]\n{table}')
    monkeypatch.setenv("OWN", KEY)
    codex = Codex().build_invocation(TASK)
    settings = tomllib.loads(codex.home_files[".codex/config.toml"].decode())
    assert settings["model_providers"]["custom"] == tomllib.loads(table)["model_providers"]["own"]
    assert (codex.hosts, codex.all_secrets()) == (("model.test:443",), [KEY.encode()])
    assert "notify" not in settings

    write(".codex/config.toml", "model = ")
    with pytest.raises(AgentRunError, match=r"cannot read .*config\.toml"):
        Codex().build_invocation(TASK)


def test_a_codex_login_is_not_sent_to_an_address_that_is_meant_for_other_programs(monkeypatch):
    install("codex")
    monkeypatch.setenv("OPENAI_BASE_URL", "https://model.test/v1")
    assert Codex().build_invocation(TASK).hosts == ("model.test:443",)
    write(".codex/auth.json", {"tokens": {"access_token": "e30.e30.signature", "refresh_token": "refresh"}})
    assert Codex().build_invocation(TASK).hosts == ("chatgpt.com:443",)
    assert Codex(base_url="https://model.test/v1").build_invocation(TASK).login is None


def test_an_npm_install_is_granted_with_its_dependencies_and_no_more(home, monkeypatch):
    node = write(".nvm/v22/bin/node", "")
    write("bin/node", f"#!/bin/sh\necho '[\"{node}\"]'")  # a version manager's stand-in
    modules = home / ".nvm/v22/lib/node_modules"
    write(
        modules / "@maker/tool/package.json", {"version": "3.4.5", "optionalDependencies": {"a": "", "b": ""}}
    )
    write(modules / "a/package.json", {}), write(modules / "unrelated/package.json", {})
    (home / "bin/codex").symlink_to(
        script := write(modules / "@maker/tool/bin/cli.js", "#!/usr/bin/env node")
    )
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    invocation = Codex().build_invocation(TASK)
    assert (invocation.command[:2], invocation.identity["version"]) == ((str(node), str(script)), "3.4.5")
    assert set(map(Path, invocation.paths)) == {node, script, modules / "@maker/tool", modules / "a"}


def test_a_python_tool_cannot_read_a_simulator_in_its_own_environment():
    packages = install_mini()
    library = Path(os.__file__).parent
    source = f"""
import os, sys, used, deep
def app():
    for path in ("{packages}/simulator/__init__.py", "{gymnasium.__file__}"):
        print(os.system(f"cat {{path}}") != 0, file=sys.stderr)
    import simulator
"""
    write(packages / "minisweagent/run/mini.py", source)
    agent = play(MiniSweAgent("ollama/model", base_url="http://model.test"))["agent"]
    assert log().count("Permission denied\nTrue") == 2 and "No module named 'simulator'" in log()
    assert (agent["version"], agent["failure"]) == ("2.0", "crashed")
    assert {str(packages / "deep"), str(library)} <= set(agent["paths"])


@pytest.mark.parametrize(
    ("ending", "failure"),
    [
        (result(is_error=True, result="API Error: Request rejected (429)"), "rate_limited"),
        (result(is_error=True, result="Not logged in · Please run /login"), "not_logged_in"),
        (result(is_error=True, result="API Error: 529 Overloaded"), "provider_error"),
        (result(permission_denials=[{"tool_name": "Bash"}]), "tool_denied"),
        (result(result="I stop, as the rate limit of 429 steps is near."), None),
    ],
)
def test_a_failure_with_exit_status_zero_gets_no_score(key, ending, failure):
    install("claude", f"{SUBMIT}\necho '{{cut off'\n{ending}")
    document = play(ClaudeCode())
    assert (document["agent"]["failure"], document["agent"]["exit_status"]) == (failure, 0)
    assert document["resumable"] == (document["assessment"] is None) == bool(failure)
    usage = {"input_tokens": 7, "cached_input_tokens": 4, "output_tokens": 8, "cost_usd": 0.25}
    assert document["agent"]["usage"] == usage


@pytest.mark.parametrize(("ending", "tokens"), [("", None), (result(basis="unknown"), 7)])
def test_what_is_unknown_or_guessed_is_not_written(key, ending, tokens):
    install("claude", f"{SUBMIT}\n{FINISH}\n{ending}")
    usage = play(ClaudeCode())["agent"]["usage"]
    assert (usage["input_tokens"], usage["cost_usd"]) == (tokens, None)


def test_a_resumed_agent_gets_what_is_left_of_its_cost_limit(key, home):
    install("claude", f'echo "$@" >&2\n{result(is_error=True, result="429")}')
    play(agent := ClaudeCode(max_cost_usd=0.4))
    resume(home / "record", Till(), agent=agent)
    assert "--max-budget-usd=0.4 " in log() and "--max-budget-usd=0.15 " in log(start=2)
    with pytest.raises(AgentRunError, match=r"has cost \$0.50 so far"):
        resume(home / "record", Till(), agent=agent)
    assert summary()["resumable"]


def test_an_agent_that_waits_out_its_time_for_the_provider_reports_and_gets_the_time_back(key, home):
    retry = says({"type": "system", "subtype": "api_retry", "error": "rate_limit", "error_status": 429})
    ending = result(is_error=True, subtype="error_during_execution")
    install("claude", f"stop() {{ {ending}; exit; }}\ntrap stop INT\n{retry}\nsleep 60 & wait")
    agent = play(ClaudeCode(), agent_timeout_seconds=4)["agent"]
    assert (agent["failure"], agent["usage"]["cost_usd"], agent["seconds"]) == ("rate_limited", 0.25, 0)


def test_a_tools_own_log_is_kept_without_keys_and_without_following_links(key):
    counts = {"input_tokens": 7, "cached_input_tokens": 4, "output_tokens": 8}
    event = {"payload": {"type": "token_count", "info": {"total_token_usage": counts}}, "text": KEY}
    outside = write("outside/secret.jsonl", "not for the record")
    script = f"""
        mkdir -p ~/.codex/sessions/day && cd ~/.codex/sessions && {says(event)} > day/own.jsonl
        ln -s {outside} link.jsonl; ln -s {outside.parent} folder; mkfifo pipe.jsonl
        truncate -s 1G huge.jsonl
    """
    install("codex", script)
    assert play(Codex())["agent"]["usage"] == counts | {"cost_usd": None}
    assert log("kept") == json.dumps(event | {"text": "[redacted]"}) + "\n"
