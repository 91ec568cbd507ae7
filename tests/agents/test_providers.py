"""The provider that a user has chosen is honoured or refused, and never replaced."""

import json
import tomllib
from contextlib import closing

import pytest
from agents.real.scripted_model import ScriptedModel
from agents.stand_ins import (
    KEY,
    TASK,
    install,
    install_mini,
    write,
)

from evopolicygym.agents import (
    ClaudeCode,
    Codex,
    GeminiCli,
    KimiCode,
    MiniSweAgent,
    OpenCode,
)
from evopolicygym.errors import AgentRunError

pytestmark = pytest.mark.usefixtures("home")


@pytest.fixture
def server():
    with closing(ScriptedModel()) as model:
        model.listed = [{"id": "other", "max_model_len": 1}, {"id": "small", "max_model_len": 16_000}]
        yield model


def codex(config, **options):
    install("codex"), write(".codex/config.toml", config)
    invocation = Codex(**options).build_invocation(TASK)
    return invocation, tomllib.loads(invocation.home_files[".codex/config.toml"].decode())


@pytest.mark.parametrize("name", ["ollama", "lmstudio"])
def test_codex_keeps_a_built_in_local_provider(key, server, monkeypatch, name):
    monkeypatch.setenv("CODEX_OSS_PORT", str(server.server_port))
    invocation, settings = codex(f'model_provider = "{name}"\nmodel = "small"')
    assert settings["model_providers"]["custom"]["base_url"] == f"http://localhost:{server.server_port}/v1"
    assert (invocation.hosts, invocation.all_secrets()) == ((f"localhost:{server.server_port}",), [])
    assert (invocation.identity["model"], settings["model_context_window"]) == ("small", 16_000)


@pytest.mark.parametrize("table", ["", 'model_providers.amazon-bedrock.aws.region = "eu-west-1"'])
def test_codex_keeps_or_refuses_any_other_built_in_provider(key, table):
    config = f'model_provider = "amazon-bedrock"\n{table}'
    with pytest.raises(AgentRunError, match=r"amazon-bedrock.*variables"):
        codex(config)
    invocation, settings = codex(config, variables="AWS_REGION")
    assert (settings["model_provider"], invocation.hosts, invocation.all_secrets()) == (
        "amazon-bedrock",
        (),
        [],
    )


@pytest.mark.parametrize("cloud", ["BEDROCK", "VERTEX", "FOUNDRY"])
@pytest.mark.parametrize("in_settings", [True, False])
def test_claude_code_refuses_a_cloud_for_which_it_has_no_key(key, monkeypatch, cloud, in_settings):
    install("claude")
    if in_settings:
        write(".claude/settings.json", {"env": {f"CLAUDE_CODE_USE_{cloud}": 1}})
    else:
        monkeypatch.setenv(f"CLAUDE_CODE_USE_{cloud}", "true")
    with pytest.raises(AgentRunError, match=f"CLAUDE_CODE_USE_{cloud}.*variables"):
        ClaudeCode().build_invocation(TASK)
    variables = ClaudeCode(variables="NAMED").build_invocation(TASK).variables()
    assert f"CLAUDE_CODE_USE_{cloud}" in variables and "ANTHROPIC_API_KEY" not in variables


def test_claude_code_takes_a_bedrock_key_and_no_other_credentials(key, monkeypatch):
    install("claude")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "for-the-whole-account")
    bedrock = {
        "CLAUDE_CODE_USE_BEDROCK": "1",
        "AWS_REGION": "eu-west-1",
        "AWS_BEARER_TOKEN_BEDROCK": "models-only",
    }
    write(".claude/settings.json", {"env": bedrock})
    invocation = ClaudeCode().build_invocation(TASK)
    assert bedrock.items() <= invocation.variables().items() and invocation.all_secrets() == [b"models-only"]
    assert invocation.hosts[0] == "bedrock-runtime.eu-west-1.amazonaws.com:443"

    write(".claude/settings.json", {"env": bedrock | {"CLAUDE_CODE_USE_BEDROCK": "0"}})
    assert ClaudeCode().build_invocation(TASK).hosts == ("api.anthropic.com:443",)


def test_a_key_helper_is_not_replaced_by_a_login():
    install("claude"), write(".claude/settings.json", {"apiKeyHelper": "vault read"})
    write(".claude/.credentials.json", {"claudeAiOauth": {"accessToken": KEY}})
    with pytest.raises(AgentRunError, match="apiKeyHelper"):
        ClaudeCode().build_invocation(TASK)


@pytest.mark.parametrize(
    ("chosen", "variables", "method", "host"),
    [
        ("oauth-personal", "GEMINI_API_KEY=k", "gemini-api-key", "generativelanguage"),
        ("oauth-personal", "GEMINI_API_KEY=k\nGOOGLE_CLOUD_PROJECT=p", "oauth-personal", "cloudcode-pa"),
        ("vertex-ai", "GEMINI_API_KEY=k\nGOOGLE_API_KEY=v", "vertex-ai", "aiplatform"),
        (None, "GOOGLE_GENAI_USE_VERTEXAI=true\nGOOGLE_API_KEY=v", "vertex-ai", "aiplatform"),
        ("vertex-ai", "GEMINI_API_KEY=k", None, None),
        ("gemini-api-key", "", None, None),
    ],
)
def test_gemini_cli_signs_in_as_the_user_means_to(chosen, variables, method, host):
    (
        install("gemini"),
        write(".gemini/oauth_creds.json", {"access_token": KEY}),
        write(".gemini/.env", variables),
    )
    settings = json.dumps({"security": {"auth": {"selectedType": chosen}}})
    write(".gemini/settings.json", f'// not "oauth-personal"\n{settings}')
    if not method:
        with pytest.raises(AgentRunError, match=r"variables|not logged in"):
            GeminiCli().build_invocation(TASK)
        return
    invocation = GeminiCli().build_invocation(TASK)
    assert (
        json.loads(invocation.home_files[".gemini/settings.json"])["security"]["auth"]["selectedType"]
        == method
    )
    assert (invocation.hosts[0], bool(invocation.login)) == (
        f"{host}.googleapis.com:443",
        method == "oauth-personal",
    )


def opencode(agent):
    install("opencode")
    invocation = agent.build_invocation(TASK)
    return invocation, json.loads(invocation.home_files[".config/opencode/opencode.json"])["provider"]


def test_opencode_keeps_the_users_provider(key):
    limit = {"limit": {"context": 9000, "output": 900}}
    options = {"baseURL": "https://model.test/v1", "apiKey": "{file:key}"}
    providers = {"openai": {"options": options, "models": {"gpt": limit}}, "other": {}}
    write(".config/opencode/opencode.jsonc", f"// mine\n{json.dumps({'provider': providers})}")
    write(".config/opencode/key", "the-gateway-key\n")
    invocation, given = opencode(OpenCode("openai/gpt"))
    assert (invocation.hosts, list(given), given["openai"]["models"]) == (
        ("model.test:443",),
        ["openai"],
        {"gpt": limit},
    )
    assert given["openai"]["options"]["apiKey"].encode() == b"the-gateway-key" in invocation.all_secrets()


@pytest.mark.parametrize(("model", "context"), [("small", 16_000), ("unlisted", 2**17)])
def test_opencode_is_told_the_context_of_a_local_model(server, model, context):
    _, given = opencode(OpenCode(f"local/{model}", base_url=f"{server.url}/v1"))
    limit = given["local"]["models"][model]["limit"]
    assert limit["context"] == context > 2 * limit["output"] > 0


def test_kimi_code_is_told_the_context_of_a_local_model(server, monkeypatch):
    install("kimi"), monkeypatch.setenv("KIMI_MODEL_API_KEY", KEY)
    config = (
        KimiCode("small", base_url=f"{server.url}/v1")
        .build_invocation(TASK)
        .home_files[".kimi-code/config.toml"]
    )
    assert tomllib.loads(config.decode())["models"]["small"]["max_context_size"] == 16_000


def test_mini_swe_agent_finds_ollama_where_litellm_would(monkeypatch):
    install_mini(), monkeypatch.setenv("OLLAMA_API_BASE", "http://model.test:81")
    invocation = MiniSweAgent("ollama_chat/qwen").build_invocation(TASK)
    assert (invocation.hosts, invocation.variables()["OLLAMA_API_BASE"]) == (
        ("model.test:81",),
        "http://model.test:81",
    )


def test_mini_swe_agent_does_not_drop_an_address_in_the_users_config(key, monkeypatch):
    config = write("mine.yaml", "model:\n  model_kwargs:\n    api_base: http://model.test")
    install_mini(), monkeypatch.setenv("MSWEA_MINI_CONFIG_PATH", str(config))
    with pytest.raises(AgentRunError, match="base_url"):
        MiniSweAgent("openai/qwen").build_invocation(TASK)
