"""OpenCode."""

import json
import math
import os
import re
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from ..._base.fields import Text
from ...errors import AgentRunError
from ...record.redaction import secrets_in
from ...record.usage import AgentReport, Usage
from ..invocation import AgentInvocation, AgentLogs
from ..login import NEVER, RENEWAL_PROMPT, Login
from .failures import last_complaint, report
from .install import Install
from .providers import Provider
from .reading import Entry, answer, call, json_lines, readable, total_of_log, usage_of
from .tool import COMMAND_SECONDS, Tool, flags, from_environment, user_folder, user_settings

_SWITCHED_OFF = (
    *("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD"),  # downloads
    *("PROJECT_CONFIG", "CLAUDE_CODE", "EXTERNAL_SKILLS"),  # files from the folders above
)
_PLUGIN_LIBRARY = b'{"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}}'
_WITH_TASK = 'exec "$@" < ~/task.md'  # it would put quotes around an argument, and escape those inside
_MOST_OUTPUT = 32_000  # its own default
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
        table = _user_table(provider.name)
        configured = table.get("options", {})
        url = self.base_url or configured.get("baseURL") or os.environ.get(provider.variable("BASE_URL"))
        key = "GOOGLE_GENERATIVE_AI_API_KEY" if provider.name == "google" else provider.variable("API_KEY")
        run = (*install.command, "run", "--pure", "--title=Run", f"--model={self.model}")
        login = Login(
            user_folder("XDG_DATA_HOME", ".local/share") / "opencode/auth.json",
            ".local/share/opencode/auth.json",
            partial(_lend, provider.name),
            (*run, "--agent=plan", RENEWAL_PROMPT),
            partial(_expire, provider.name),
        )
        lent = login.read()[0]
        secret = configured.get("apiKey") or os.environ.get(key)
        self.require_login(lent or secret or url or provider.name == "opencode")
        if url:
            table = _served(provider, table, url, secret) | {"env": [key]}
        subscribed = lent and lent.get("openai", {}).get("type") == "oauth"
        catalog = user_folder("XDG_CACHE_HOME", ".cache") / "opencode/models.json"  # newer than its own
        options = {"--format": "json", "--log-level": "ERROR", "--variant": self.variant}
        return AgentInvocation(
            ("/bin/sh", "-c", _WITH_TASK, "sh", *run, "--print-logs", *flags(options)),
            environment={
                **from_environment(key),
                **{f"OPENCODE_DISABLE_{name}": "1" for name in _SWITCHED_OFF},
                "OPENCODE_EXPERIMENTAL_BASH_DEFAULT_TIMEOUT_MS": str(COMMAND_SECONDS * 1000),
            },
            home_files={
                # With these two in place, it does not try to fetch the library for plug-ins.
                ".config/opencode/node_modules/.keep": b"",
                ".config/opencode/package-lock.json": _PLUGIN_LIBRARY,
                ".config/opencode/opencode.json": _settings({provider.name: table} if table else {}),
                "task.md": task.encode(),
                **({".cache/opencode/models.json": catalog.read_bytes()} if catalog.is_file() else {}),
            },
            secrets=tuple(secrets_in(table)),
            login=login if lent else None,
            hosts=("chatgpt.com",) if subscribed else provider.hosts(url, self.variables),
        )

    def read(self, logs: AgentLogs) -> AgentReport:
        steps, error, last_error = [], None, None
        for event in json_lines(logs.stdout):
            if event.get("type") == "step_finish":
                steps.append(_usage(event["part"]))
                error = None
            elif event.get("type") == "error":
                details = event["error"].get("data", {})
                parts = (event["error"].get("name"), details.get("statusCode"), details.get("message"))
                error = last_error = " ".join(map(str, filter(None, parts)))
        if logs.exit_status:  # it fails for an error that it got over too, such as a full context
            error = last_error
        if retried := logs.exit_status is None and last_complaint(logs, r'\S+ level=ERROR .*"stream error"'):
            error = retried.partition("error.error=")[2]  # it waits as long as the provider asks it to
        return report(logs, total_of_log(logs.stdout, steps), error)


def _user_table(provider: str) -> dict[str, Any]:
    """What the user's own settings say of this provider. A later file wins, as in OpenCode."""
    folder = user_folder("XDG_CONFIG_HOME", ".config") / "opencode"
    files = [folder / name for name in ("config.json", "opencode.json", "opencode.jsonc")]
    table: dict[str, Any] = {}
    for file in (*files, *map(Path, from_environment("OPENCODE_CONFIG").values())):
        found = user_settings(file, comments=True).get("provider", {}).get(provider, {})
        for name, value in _filled_in(found, file).items():
            table[name] = table.get(name, {}) | value if isinstance(value, dict) else value
    return table


def _filled_in(value: Any, file: Path) -> Any:
    """`{env:NAME}` and `{file:PATH}` name what the Agent cannot reach."""

    def fill(reference: re.Match[str]) -> str:
        if reference[1] == "env":
            return os.environ.get(reference[2], "")
        try:
            return (file.parent / Path(reference[2]).expanduser()).read_text().strip()
        except (OSError, ValueError) as error:
            raise AgentRunError(f"cannot read {reference[0]} of {file}: {error}") from error

    if isinstance(value, dict):
        return {name: _filled_in(part, file) for name, part in value.items()}
    return re.sub(r"\{(env|file):(.+?)\}", fill, value) if isinstance(value, str) else value


def _served(provider: Provider, table: dict[str, Any], url: str, key: str | None) -> dict[str, Any]:
    """The table for a model at `url`. An unknown provider is taken to speak OpenAI's protocol."""
    model = table.get("models", {}).get(provider.model, {})
    if "limit" not in model:
        context = provider.context(url, key)
        if context:
            model = model | {"limit": {"context": context, "output": min(context // 4, _MOST_OUTPUT)}}
    return table | {"options": table.get("options", {}) | {"baseURL": url}, "models": {provider.model: model}}


def _settings(providers: dict[str, Any]) -> bytes:
    settings = {
        "share": "disabled",
        "snapshot": False,
        "lsp": False,
        "formatter": False,
        "permission": {"*": "allow"} | dict.fromkeys(_DENIED, "deny"),
        "provider": providers,
    }
    return json.dumps(settings).encode()


def entries(event: dict[str, Any]) -> list[Entry] | None:
    match event:
        case {"type": "tool_use", "part": {"tool": str(tool), "state": dict(state)}}:
            id = event["part"].get("callID", tool)
            return [call(tool, state.get("input"), id), answer(state.get("output"), state.get("error"), id)]
        case {"type": "text" | "reasoning" as kind, "part": {"text": text}}:
            return [Entry("message" if kind == "text" else "thinking", readable(text))]
        case {"type": "step_start" | "step_finish"}:
            return []
    return None


def _lend(provider: str, logins: Any) -> tuple[Any, float]:
    login = logins[provider]
    if login["type"] == "oauth" and login.get("expires"):
        return {provider: login | {"refresh": "", "expires": NEVER * 1000}}, login["expires"] / 1000
    return {provider: login}, math.inf


def _expire(provider: str, logins: Any) -> Any:
    return logins | {provider: logins[provider] | {"expires": 1}}


def _usage(step: dict[str, Any]) -> Usage:
    tokens, cache = step["tokens"], step["tokens"]["cache"]
    usage = usage_of(tokens["input"], cache["read"], cache["write"], tokens["output"] + tokens["reasoning"])
    return replace(usage, cost_usd=step["cost"] or None)  # it writes zero when it has no price
