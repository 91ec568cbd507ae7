"""OpenCode."""

import json
import math
import os
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from ..._base.fields import Text
from ...record.usage import AgentReport, Usage
from ..invocation import AgentInvocation, AgentLogs
from ..login import RENEWAL_PROMPT, Login
from .install import Install
from .providers import Provider
from .reading import Entry, answer, call, json_lines, last_complaint, readable, report, total_of_log, usage_of
from .tool import COMMAND_SECONDS, Tool, flags, from_environment, user_folder

_SWITCHED_OFF = (
    *("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD"),  # downloads
    *("PROJECT_CONFIG", "CLAUDE_CODE", "EXTERNAL_SKILLS"),  # files from the folders above
)
_PLUGIN_LIBRARY = b'{"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}}'
_DENIED = (
    *("webfetch", "websearch", "question"),
    *("grep", "glob"),  # for these it would download ripgrep
    "task",  # whose usage is not in its output
)


@dataclass(frozen=True)
class OpenCode(Tool):
    model: Text
    variant: Text | None = None
    """The provider's name for a reasoning effort."""
    executable: Text = "opencode"

    name = "opencode"
    how_to_install = "npm install -g opencode-ai"
    how_to_log_in = "run `opencode auth login`, or set the provider's key, such as OPENAI_API_KEY"

    def invoke(self, install: Install, task: str) -> AgentInvocation:
        provider = Provider(self.model)
        url = self.base_url or os.environ.get(provider.variable("BASE_URL"))
        key = "GOOGLE_GENERATIVE_AI_API_KEY" if provider.name == "google" else provider.variable("API_KEY")
        run = (*install.command, "run", "--pure", "--title=Run", f"--model={self.model}")
        login = Login(
            user_folder("XDG_DATA_HOME", ".local/share") / "opencode/auth.json",
            ".local/share/opencode/auth.json",
            partial(_lend, provider.name),
            (*run, "--agent=plan", RENEWAL_PROMPT),
        )
        lent = login.read()[0]
        self.require_login(lent or from_environment(key) or url or provider.name == "opencode")
        subscribed = lent and lent.get("openai", {}).get("type") == "oauth"
        catalog = user_folder("XDG_CACHE_HOME", ".cache") / "opencode/models.json"  # newer than its own
        options = {"--format": "json", "--log-level": "ERROR", "--variant": self.variant}
        return AgentInvocation(
            (*run, "--print-logs", *flags(options), task),
            environment={
                **from_environment(key),
                **{f"OPENCODE_DISABLE_{name}": "1" for name in _SWITCHED_OFF},
                "OPENCODE_EXPERIMENTAL_BASH_DEFAULT_TIMEOUT_MS": str(COMMAND_SECONDS * 1000),
            },
            home_files={
                # With these two in place, it does not try to fetch the library for plug-ins.
                ".config/opencode/node_modules/.keep": b"",
                ".config/opencode/package-lock.json": _PLUGIN_LIBRARY,
                ".config/opencode/opencode.json": self._settings(provider, url, key),
                **({".cache/opencode/models.json": catalog.read_bytes()} if catalog.is_file() else {}),
            },
            login=login if lent else None,
            hosts=("chatgpt.com",) if subscribed else provider.hosts(url, self.variables),
        )

    def _settings(self, provider: Provider, url: str | None, key: str) -> bytes:
        # A provider that it does not know is taken to speak OpenAI's protocol.
        served = {"options": {"baseURL": url}, "env": [key], "models": {provider.model: {}}}
        settings = {
            "share": "disabled",
            "snapshot": False,
            "lsp": False,
            "formatter": False,
            "permission": {"*": "allow"} | dict.fromkeys(_DENIED, "deny"),
            "provider": {provider.name: served} if url else {},
        }
        return json.dumps(settings).encode()

    def read(self, logs: AgentLogs) -> AgentReport:
        steps, error = [], None
        for event in json_lines(logs.stdout):
            if event.get("type") == "step_finish":
                steps.append(_usage(event["part"]))
                error = None
            elif event.get("type") == "error":
                details = event["error"].get("data", {})
                parts = (event["error"].get("name"), details.get("statusCode"), details.get("message"))
                error = " ".join(map(str, filter(None, parts)))
        if retried := logs.exit_status is None and last_complaint(logs, r'\S+ level=ERROR .*"stream error"'):
            error = retried.partition("error.error=")[2]  # it waits as long as the provider asks it to
        return report(logs, total_of_log(logs.stdout, steps), error)


def entries(event: dict[str, Any]) -> list[Entry] | None:
    match event:
        case {"type": "tool_use", "part": {"tool": str(tool), "state": dict(state)}}:
            return [call(tool, state.get("input")), answer(state.get("output"), state.get("error"))]
        case {"type": "text" | "reasoning" as kind, "part": {"text": text}}:
            return [Entry("message" if kind == "text" else "thinking", readable(text))]
        case {"type": "step_start" | "step_finish"}:
            return []
    return None


def _lend(provider: str, logins: Any) -> tuple[Any, float]:
    login = logins[provider]
    if login["type"] == "oauth" and login.get("expires"):
        return {provider: login | {"refresh": ""}}, login["expires"] / 1000
    return {provider: login}, math.inf


def _usage(step: dict[str, Any]) -> Usage:
    tokens, cache = step["tokens"], step["tokens"]["cache"]
    usage = usage_of(tokens["input"], cache["read"], cache["write"], tokens["output"] + tokens["reasoning"])
    return replace(usage, cost_usd=step["cost"] or None)  # it writes zero when it has no price
