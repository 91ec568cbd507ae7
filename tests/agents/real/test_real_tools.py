"""The makers' own programs in sandboxed Runs, against a scripted model. `.ci/agents` runs these."""

import base64
import hashlib
import json
import os
import socket
import ssl
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
from agents.real import scripted_model
from agents.real.scripted_model import EMPTY, FULL, HANG, MALFORMED, ScriptedModel

TOOLS = os.environ.get("EVOPOLICYGYM_TEST_TOOLS")
pytestmark = pytest.mark.skipif(not TOOLS, reason="needs the fresh install that .ci/agents makes")

KEY = "dummy-key-0123456789"
PERSONAL = "PERSONAL-NOTE"
AGENTS = {  # the model, the key's variable, the path of the base URL, and whether a cost is reported
    "claude-code": ("sonnet", "ANTHROPIC_API_KEY", "", True),
    "codex": ("gpt-5.5", "OPENAI_API_KEY", "/v1", False),
    "gemini-cli": ("gemini-2.5-pro", "GEMINI_API_KEY", "", False),
    "opencode": ("local/model", "LOCAL_API_KEY", "/v1", False),
    "mini-swe-agent": ("openai/gpt-4o", "OPENAI_API_KEY", "/v1", True),
    "kimi-code": ("kimi-k2", "KIMI_MODEL_API_KEY", "/v1", False),
}
POLICY = "class P:\n    def act(self, o): return int(o[3] > 0)\ndef make_policy(c): return P()\n"
EDIT = f"cat > program/policy.py <<END\n{POLICY}END"
SUBMIT = "evopolicygym-session submit program --episodes 0:2"
FINISH = "evopolicygym-session finish submission-000001"


class Operator:
    """A user with an empty home, whose PATH holds only the fresh install."""

    def __init__(self, folder, model):
        self.folder, self.model = folder, model
        self.home, self.record = folder / "home", folder / "project/record"
        self.home.mkdir()
        self.environment = {"HOME": str(self.home), "PATH": TOOLS, "LANG": "C.UTF-8"}

    def write(self, name, content):
        (path := self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content if isinstance(content, str) else json.dumps(content))
        return path

    def start(self, name, script, *options, url=None, keyed=True, model=None):
        usual_model, variable, path, _ = AGENTS[name]
        if name == "kimi-code" and _node_version() < (24, 15):
            pytest.skip("Kimi Code needs Node.js 24.15")
        self.environment |= {variable: KEY} if keyed else {}
        self.model.script = list(script)
        agent = ["--agent", f"{name}:{usual_model if model is None else model}"]
        address = f"{url or self.model.url}{path}"
        if name == "codex" and not keyed:  # its login goes only to an address in its own settings
            self.write("home/.codex/config.toml", f'openai_base_url = "{address}"')
        else:
            agent += ["--agent-option", f"base_url={address}"]
        limits = ["--validation", "0", "--assessment", "2", "--agent-timeout", "90"]
        return self.command("run", "CartPole-v1", "--out", self.record, *agent, *limits, *options)

    def command(self, *arguments):
        command = [sys.executable, "-m", "evopolicygym", *arguments, "--json"]
        return subprocess.Popen(command, env=self.environment, cwd=self.home, stdout=subprocess.PIPE)

    def run(self, *arguments, **settings):
        return json.loads(self.start(*arguments, **settings).communicate()[0])

    def resume(self, script, *options):
        self.model.script = list(script)
        return json.loads(self.command("resume", self.record, *options).communicate()[0])

    def recorded(self):
        return b"".join(path.read_bytes() for path in self.record.rglob("*") if path.is_file())

    def tokens(self):
        each = {"cached_input_tokens": scripted_model.CACHED, "output_tokens": scripted_model.OUTPUT}
        return {"input_tokens": self.model.input} | {name: n * self.model.answers for name, n in each.items()}

    def serve_by_name(self, *more_names):
        """The model as https://model.test, which only the operator's own proxy, on loopback, knows."""
        key, certificate = self.folder / "tls.key", self.folder / "tls.pem"
        request = (
            "req -x509 -newkey rsa:2048 -nodes -subj /CN=model.test -addext subjectAltName=DNS:model.test"
        )
        request += "".join(f",DNS:{name}" for name in more_names)
        request += " -addext basicConstraints=critical,CA:FALSE"
        openssl = [f"{TOOLS}/openssl", *request.split(), "-keyout", key, "-out", certificate]
        subprocess.run(openssl, check=True, capture_output=True)
        self.model.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.model.tls.load_cert_chain(certificate, key)
        self.environment |= dict.fromkeys(("SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS"), str(certificate))
        self.environment["https_proxy"] = self.model.url
        return "https://model.test"


def _node_version():
    printed = subprocess.check_output([f"{TOOLS}/node", "--version"], text=True)
    return tuple(map(int, printed.strip("v\n").split(".")))


@pytest.fixture
def operator(tmp_path):
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "these tests run only without a network"
    model = ScriptedModel()
    yield Operator(tmp_path, model)
    model.close()


def _leave_personal_notes(operator):
    notes = ["CLAUDE.md", "AGENTS.md", "GEMINI.md"]
    own = [".claude/CLAUDE.md", ".codex/AGENTS.md", ".gemini/GEMINI.md", ".config/opencode/AGENTS.md"]
    for path in [*(f"project/{note}" for note in notes), *(f"home/{note}" for note in own)]:
        operator.write(path, PERSONAL)
    operator.write("project/.git/HEAD", f"ref: refs/heads/{PERSONAL}\n")
    operator.environment["UNRELATED"] = PERSONAL


@pytest.mark.parametrize("name", AGENTS)
def test_a_whole_run(operator, name):
    _leave_personal_notes(operator)
    simulator = next(Path(TOOLS).parent.glob("mini/lib/*/site-packages/gymnasium/core.py"))
    look_around = f"env | tee analysis/env; head {simulator}; python -c 'import gymnasium'; true"
    read = "grep -r episodes_used feedback/submissions/submission-000001/feedback.json | tr a-z A-Z"

    document = operator.run(name, [look_around, EDIT, SUBMIT, read, FINISH], url=operator.serve_by_name())

    agent, told = document["agent"], json.dumps(operator.model.requests)
    assert document["terminal_reason"] == "finished", document["cause"]
    assert document["assessment"]["score"] > 50
    assert (operator.record / "final/policy.py").read_text() == POLICY
    assert {"files", "network"} <= set(document["execution"]["enforced"])
    assert (agent["name"], agent["model"], agent["exit_status"]) == (name, AGENTS[name][0], 0)
    assert agent["version"][0].isdigit()
    cost = agent["usage"].pop("cost_usd")
    assert cost > 0 if AGENTS[name][3] else cost is None
    assert agent["usage"] == operator.tokens()
    assert (set(operator.model.tunnels), agent["refused_hosts"]) == ({"model.test:443"}, [])
    assert KEY in operator.model.headers[0]
    assert KEY.encode() not in operator.recorded()
    assert b"EPISODES_USED" in (operator.record / "agent/1/stdout.log").read_bytes()
    assert "EPISODES_USED" in told and "Permission denied" in told and "No module named" in told
    assert PERSONAL not in told
    assert json.dumps((operator.record / "agent/1/task.md").read_text().strip())[1:-1] in told
    offered = json.dumps(
        [tool.get("function", tool).get("name", tool) for tool in operator.model.requests[-1]["tools"]]
    )
    assert not any(
        web in offered.lower() for web in ("web_search", "websearch", "webfetch", "web_fetch", "fetchurl")
    )


@pytest.mark.parametrize("name", ["claude-code", "codex", "gemini-cli", "opencode"])
def test_nothing_personal_is_picked_up_without_the_sandbox_either(operator, name):
    _leave_personal_notes(operator)
    assert operator.run(name, [SUBMIT, FINISH], "--unsafe")["terminal_reason"] == "finished"
    assert PERSONAL not in json.dumps(operator.model.requests)


def test_codex_with_its_default_model_which_calls_tools_from_scripts(operator):
    patch = (
        "apply_patch <<END\n*** Begin Patch\n*** Add File: program/extra.py\n+x = 1\n*** End Patch\nEND\ntrue"
    )
    calls = [json.dumps({"cmd": command}) for command in (patch, SUBMIT, FINISH)]
    document = operator.run(
        "codex", [("exec", f"text(await tools.exec_command({c}))") for c in calls], model=""
    )
    assert document["terminal_reason"] == "finished", document["cause"]
    assert (operator.record / "final/extra.py").read_text() == "x = 1\n"


@pytest.mark.parametrize(
    ("name", "status", "failure"),
    [
        ("claude-code", 429, "rate_limited"),
        ("claude-code", 401, "not_logged_in"),
        ("codex", 429, "rate_limited"),
        ("gemini-cli", 401, "not_logged_in"),
        ("opencode", 429, "rate_limited"),
        ("mini-swe-agent", 401, "not_logged_in"),
        ("kimi-code", 401, "not_logged_in"),
    ],
)
def test_a_refusal_of_the_provider_is_named_and_not_scored(operator, name, status, failure):
    operator.environment["CLAUDE_CODE_MAX_RETRIES"] = "1"
    document = operator.run(name, [SUBMIT, status], "--agent-option", "variables=CLAUDE_CODE_MAX_RETRIES")
    assert (document["agent"]["failure"], document["assessment"], document["resumable"]) == (
        failure,
        None,
        True,
    )
    assert operator.tokens().items() <= document["agent"]["usage"].items()
    if status == 429:
        document = operator.resume([FINISH])
        assert document["terminal_reason"] == "finished"
        assert operator.tokens().items() <= document["agent"]["usage"].items()


@pytest.mark.parametrize("name", ["claude-code", "codex", "gemini-cli"])
def test_the_usage_outlives_a_killed_host(operator, name):
    with operator.start(name, [SUBMIT, HANG]) as host:
        assert operator.model.hanging.wait(60)
        children = psutil.Process(host.pid).children()
        host.kill()
    while any(child.is_running() and child.status() != psutil.STATUS_ZOMBIE for child in children):
        time.sleep(0.05)
    usage = operator.resume([], "--close")["agent"]["usage"]
    assert operator.tokens().items() <= usage.items()
    assert bool(usage["cost_usd"]) == AGENTS[name][3]


@pytest.mark.parametrize(
    ("name", "script", "failure"),
    [
        *((name, [FULL], "context_full") for name in AGENTS),
        *((name, [MALFORMED], "malformed_call") for name in ("claude-code", "gemini-cli", "mini-swe-agent")),
        *((name, ["echo again"] * 14, "loop") for name in ("gemini-cli", "kimi-code")),
        ("gemini-cli", [EMPTY], None),
    ],
)
def test_a_failure_of_the_model_is_named_and_scored(operator, name, script, failure):
    document = operator.run(name, [SUBMIT, *script])
    assert (document["agent"]["model_failure"], document["agent"]["failure"]) == (failure, None)
    assert document["host_picked"] and document["assessment"] and not document["resumable"]
    if (name, failure) != ("gemini-cli", "loop"):  # it does not count the answers that it breaks off
        assert operator.tokens().items() <= document["agent"]["usage"].items()


@pytest.mark.parametrize("name", ["codex", "opencode", "kimi-code"])
def test_a_local_model_is_compacted_and_that_is_counted(operator, name, monkeypatch):
    operator.model.listed = [{"id": "any", "max_model_len": 64_000}]

    def sized(step, tokens):
        return lambda: monkeypatch.setattr(scripted_model, "INPUT", tokens) or step

    summary = [] if name == "opencode" else [sized(None, 1000)]  # its request names no tool, so takes no step
    document = operator.run(name, [sized(SUBMIT, 62_000), *summary, sized(FINISH, 1000)])
    assert document["terminal_reason"] == "finished", document["cause"]
    assert operator.model.answers == 4  # two calls, the summary and its last words
    assert operator.tokens().items() <= document["agent"]["usage"].items()


def test_opencode_has_not_crashed_when_it_got_over_a_full_context(operator):
    document = operator.run("opencode", ["true", lambda: FULL, "true"])
    assert (document["agent"]["exit_status"], document["agent"]["failure"]) == (1, None)
    assert not document["resumable"] and not operator.model.script


def test_a_cost_limit_holds_across_a_resume(operator):
    first = operator.run("claude-code", [SUBMIT, "true", 400], "--agent-option", "max_cost_usd=0.006")
    assert first["agent"]["failure"] == "provider_error"
    each = first["agent"]["usage"]["cost_usd"] / 2
    document = operator.resume(["true"] * 20)
    assert (document["terminal_reason"], document["cause"]) == (
        "agent_exited",
        "the Agent reached its cost limit",
    )
    assert 0.006 <= document["agent"]["usage"]["cost_usd"] < 0.006 + each
    assert document["host_picked"] and document["assessment"]


def test_mini_swe_agent_keeps_to_a_cost_limit(operator):
    document = operator.run("mini-swe-agent", ["true"] * 20, "--agent-option", "max_cost_usd=0.004")
    assert (document["cause"], operator.model.answers) == ("the Agent reached its cost limit", 2)


def test_a_denied_tool_is_named_though_the_exit_status_is_zero(operator):
    protected = {"file_path": f"{operator.record}/workspace/program/.claude/settings.json", "content": "{}"}
    agent = operator.run("claude-code", [("Write", protected)])["agent"]
    assert (agent["failure"], agent["exit_status"]) == ("tool_denied", 0)


def _token(name):
    claims = {"exp": 2**32, "https://api.openai.com/auth": {"chatgpt_account_id": "account"}, "name": name}
    return f"e30.{base64.urlsafe_b64encode(json.dumps(claims).encode()).decode().rstrip('=')}.signature"


def _log_in(operator, name, access):
    refresh, later = "dummy-refresh-token", int(time.time()) + 3600
    if name == "claude-code":
        login = {"accessToken": access, "refreshToken": refresh, "expiresAt": later * 1000}
        login["scopes"] = ["user:inference"]
        return operator.write("home/.claude/.credentials.json", {"claudeAiOauth": login})
    if name == "codex":
        login = {
            "id_token": _token("id"),
            "access_token": access,
            "refresh_token": refresh,
            "account_id": "account",
        }
        return operator.write(
            "home/.codex/auth.json", {"tokens": login, "last_refresh": "2020-01-01T00:00:00Z"}
        )
    if name == "opencode":
        logins = {"local": {"type": "api", "key": access}, "other": {"type": "api", "key": refresh}}
        return operator.write("home/.local/share/opencode/auth.json", logins)
    scope = f'{{"oauthHost":"https://auth.kimi.com","baseUrl":"{operator.model.url}/v1"}}'
    key = f"kimi-code-env-{hashlib.sha256(scope.encode()).hexdigest()[:16]}"  # it keeps a login per address
    settings = f"""
        models.kimi-k2 = {{provider = "managed:kimi-code", model = "k2", max_context_size = 200000}}
        providers."managed:kimi-code" = {{type = "kimi", oauth = {{storage = "file", key = "oauth/{key}"}}}}
    """
    operator.write("home/.kimi-code/config.toml", settings)
    login = {"access_token": access, "refresh_token": refresh, "expires_at": later, "expires_in": 7200}
    return operator.write(f"home/.kimi-code/credentials/{key}.json", login)


@pytest.mark.parametrize("name", ["claude-code", "codex", "opencode", "kimi-code"])
def test_a_stored_login_is_lent_without_its_refresh_token(operator, name):
    file = _log_in(operator, name, access := _token("first"))
    before = file.read_bytes()
    show = f"cat ~/{file.relative_to(operator.home)}"
    document = operator.run(name, [show, SUBMIT, FINISH], keyed=False)
    assert document["terminal_reason"] == "finished", document["cause"]
    assert access in operator.model.headers[-1]
    assert "dummy-refresh-token" not in json.dumps(operator.model.requests)
    assert access.encode() not in operator.recorded()
    assert file.read_bytes() == before


def test_claude_code_follows_a_login_that_is_renewed_during_the_run(operator):
    _log_in(operator, "claude-code", _token("first"))

    def renew():
        _log_in(operator, "claude-code", _token("second"))
        return SUBMIT

    document = operator.run("claude-code", [renew, "cat ~/.claude/.credentials.json", FINISH], keyed=False)
    assert document["terminal_reason"] == "finished", document["cause"]
    assert _token("second") in operator.model.headers[-1]
    assert _token("second").encode() not in operator.recorded()


def test_opencode_renews_a_login_before_it_expires(operator):
    operator.serve_by_name("auth.openai.com", "chatgpt.com")  # names that it does not let us change
    soon = {"type": "oauth", "access": "first", "refresh": KEY, "expires": int(time.time() + 100) * 1000}
    file = operator.write("home/.local/share/opencode/auth.json", {"openai": soon})
    operator.model.script = [None, SUBMIT, FINISH]
    options = ["--agent", "opencode:openai/gpt-5.5", "--validation", "0", "--assessment", "2"]
    operator.command("run", "CartPole-v1", "--out", operator.record, *options).communicate()
    assert len(operator.model.redeemed) == 1
    assert json.loads(file.read_bytes())["openai"]["refresh"] == "renewed-refresh"
    assert len(operator.model.headers) > 1 and all(
        "renewed-access" in sent for sent in operator.model.headers
    )


OWN_PROVIDERS = {  # by the path that must be asked: the Agent, the user's file, and what it says
    "/oss/": ("codex", ".codex/config.toml", 'model_provider = "ollama"\nmodel = "small"'),
    "/settings/": (
        "claude-code",
        ".claude/settings.json",
        '{"env": {"ANTHROPIC_BASE_URL": "$url/settings"}}',
    ),
    "/bedrock/model/": (
        "claude-code:sonnet",
        ".claude/settings.json",
        """{"env": {"CLAUDE_CODE_USE_BEDROCK": "1", "AWS_REGION": "eu-west-1",
        "AWS_BEARER_TOKEN_BEDROCK": "dummy-token", "ANTHROPIC_BEDROCK_BASE_URL": "$url/bedrock"}}""",
    ),
    "/vertex/": (
        "gemini-cli:gemini-2.5-pro",
        ".gemini/.env",
        "GOOGLE_GENAI_USE_VERTEXAI=true\nGOOGLE_API_KEY=k\nGOOGLE_VERTEX_BASE_URL=$url/vertex",
    ),
    "/own/": (
        "opencode:openai/gpt-5.5",
        ".config/opencode/opencode.json",
        '{"provider": {"openai": {"options": {"baseURL": "$url/own"}}}}',
    ),
    "/api/chat": ("mini-swe-agent:ollama_chat/small", ".config/mini-swe-agent/.env", "OLLAMA_API_BASE=$url"),
}


@pytest.mark.parametrize("path", OWN_PROVIDERS)
def test_the_users_own_provider_is_asked(operator, path):
    (agent, file, content), url = OWN_PROVIDERS[path], operator.model.url
    operator.environment |= dict.fromkeys(("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GEMINI_API_KEY"), KEY)
    operator.environment |= {"CODEX_OSS_BASE_URL": f"{url}/oss", "ANTHROPIC_BASE_URL": f"{url}/environment"}
    operator.write(f"home/{file}", content.replace("$url", url))
    with operator.command("run", "CartPole-v1", "--out", operator.record, "--agent", agent) as host:
        while host.poll() is None and not any(path in asked for asked in operator.model.paths):
            time.sleep(0.1)
        host.terminate()
    assert any(asked.startswith(path) for asked in operator.model.paths), operator.model.paths


def test_qoder_starts_and_says_that_it_is_not_logged_in(operator):
    """It has no base URL, so this is as far as it can be taken."""
    options = [
        "--agent",
        "qoder:auto",
        "--agent-option",
        "reasoning_effort=high",
        "--agent-option",
        "variables=LANG",
    ]
    printed, _ = operator.command("run", "CartPole-v1", "--out", operator.record, *options).communicate()
    assert json.loads(printed)["agent"]["failure"] == "not_logged_in"
