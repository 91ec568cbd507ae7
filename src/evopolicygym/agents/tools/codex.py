"""OpenAI's Codex."""

import json
import math
import os
from base64 import urlsafe_b64decode
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..._base.fields import Text
from ...record.redaction import secrets_in
from ...record.usage import AgentReport, Usage, total
from ..invocation import AgentInvocation, AgentLogs
from ..login import RENEWAL_PROMPT, Login
from .failures import report
from .install import Install
from .providers import served_context
from .reading import Entry, call, json_lines, readable, total_of_log
from .tool import COMMAND_SECONDS, Tool, flags, from_environment, toml, user_folder, user_settings

_SWITCHED_OFF = (
    *("apps", "plugins", "browser_use", "computer_use", "image_generation"),  # the account's, or the web
    "unified_exec_tty",  # the sandbox has no terminals
    "unbounded_connection_retries",  # or an outage would use up the Agent's time
)
_LOCAL_PORTS = {"ollama": 11434, "lmstudio": 1234}  # built-in providers, which need no table


@dataclass(frozen=True)
class Codex(Tool):
    model: Text | None = None
    reasoning_effort: Text | None = None
    executable: Text = "codex"
    view_image: bool = True

    name = "codex"
    how_to_install = "npm install -g @openai/codex"
    how_to_log_in = "run `codex login`, or set OPENAI_API_KEY"

    def invoke(self, install: Install, task: str) -> AgentInvocation:
        folder = user_folder("CODEX_HOME", ".codex")
        configured = user_settings(folder / "config.toml")
        name, provider = self._provider(configured, folder)
        names = (provider.get("env_key", ""), *provider.get("env_http_headers", {}).values())
        variables, login = from_environment(*names), None
        model, context = self.model, None
        if name == "openai" or provider.get("requires_openai_auth"):
            key, login = self._access(install, folder, required=not provider)
            variables |= key
        else:
            model, context = self._other_model(configured, provider)
        settings = {
            "approval_policy": "never",
            "web_search": "disabled",
            "check_for_update_on_startup": False,
            "analytics": {"enabled": False},
            "agents": {"enabled": False},  # their usage is not in its output
            "allow_login_shell": False,  # which would drop its `apply_patch` from PATH
            "project_doc_max_bytes": 0,
            "project_root_markers": [],  # nothing from the folders above
            "background_terminal_max_timeout": COMMAND_SECONDS * 1000,
            "features": dict.fromkeys(_SWITCHED_OFF, False) | {"view_image": self.view_image},
            "model_reasoning_effort": self.reasoning_effort,
            "model_context_window": context,
            "model_provider": name,
            "model_providers": {name: provider} if provider else None,
        }
        # Its own sandbox cannot start inside ours, and would block the Session.
        options = flags({"--sandbox": "danger-full-access", "--model": model})
        subscribed = login and "tokens" in login.read()[0]
        usual_host = "chatgpt.com" if subscribed else "api.openai.com"
        host = provider.get("base_url") or (usual_host if name in ("openai", "custom") else None)
        return AgentInvocation(
            (*install.command, "exec", "--json", "--skip-git-repo-check", *options, "--", task),
            identity={"model": model} if model else {},
            environment=variables,
            home_files={".codex/config.toml": toml(settings)},
            secrets=(*secrets_in(provider | {"env_key": ""}), *variables.values()),
            login=login,
            paths=_standalone_parts(Path(install.command[-1])),
            hosts=(host,) if host else (),
            kept_logs=".codex/sessions/*.jsonl",
            final_output=rb'^\{"type":"turn\.(completed|failed)"',
        )

    def _provider(self, configured: dict[str, Any], folder: Path) -> tuple[str, dict[str, Any]]:
        """The provider's name and its table. A login goes only where Codex would send it."""
        if self.base_url:
            return "custom", _with_key(self.base_url)
        name = configured.get("model_provider", "openai")
        if name in _LOCAL_PORTS:
            port = os.environ.get("CODEX_OSS_PORT") or _LOCAL_PORTS[name]
            address = os.environ.get("CODEX_OSS_BASE_URL") or f"http://localhost:{port}/v1"
            return "custom", {"name": name, "base_url": address}
        if name != "openai":
            table = configured.get("model_providers", {}).get(name, {})
            if "name" in table:  # the table of a built-in provider may not have one
                return "custom", table
            if "base_url" not in table:
                self.require_variables(f"the provider {name!r}", "AWS_BEARER_TOKEN_BEDROCK,AWS_REGION")
            return name, table
        if url := configured.get("openai_base_url"):
            return "custom", {"name": "custom", "base_url": url, "requires_openai_auth": True}
        if (url := os.environ.get("OPENAI_BASE_URL")) and not (folder / "auth.json").exists():
            return "custom", _with_key(url)
        return "openai", {}

    def _other_model(self, configured: dict[str, Any], provider: dict[str, Any]) -> tuple[Any, int | None]:
        """The model and its context window. What Codex assumes of both holds for OpenAI alone."""
        model = self.model if self.base_url else self.model or configured.get("model")
        if model == configured.get("model") and "model_context_window" in configured:
            return model, configured["model_context_window"]
        key = os.environ.get(provider.get("env_key", ""))
        return model, served_context(provider.get("base_url"), model, key)

    def _access(self, install: Install, folder: Path, required: bool) -> tuple[dict[str, str], Login | None]:
        quiet = ("--ephemeral", "--ignore-user-config", "--skip-git-repo-check", "--sandbox=read-only")
        renewal = (*install.command, "exec", *quiet, RENEWAL_PROMPT)
        login = Login(folder / "auth.json", ".codex/auth.json", _lend, renewal)
        # In the order of Codex itself, so that a key meant for other programs is not billed by surprise.
        if not os.environ.get("CODEX_API_KEY") and login.read()[0]:
            return {}, login
        key = os.environ.get("CODEX_API_KEY") or os.environ.get("OPENAI_API_KEY")
        self.require_login(key or not required)
        return ({"CODEX_API_KEY": key} if key else {}), None

    def read(self, logs: AgentLogs) -> AgentReport:
        error, turns, models = None, [], []
        for event in json_lines(logs.stdout):
            match event:
                case {"type": "error", "message": why} | {"type": "turn.failed", "error": {"message": why}}:
                    error = why
                case {"type": "turn.completed"}:
                    error = None
                    turns.append(_usage(event["usage"]))
                case {"type": "item.started" | "item.completed", "item": {"type": kind}} if kind != "error":
                    error = None  # it got on with its work
        answers, sessions = [], list[Usage]()
        for event in json_lines(logs.kept):
            match event:
                case {"type": "turn_context", "payload": {"model": model}}:
                    models.append(model)
                case {"type": "token_usage_record", "payload": {"usage": counts}}:
                    answers.append(_usage(counts))
                case {"type": "session_meta"}:
                    sessions.append(Usage())
                case {"payload": {"type": "token_count", "info": {"total_token_usage": counts}}}:
                    sessions[-1:] = [_usage(counts)]
        # Its totals, which are all that old versions have, miss remote compaction and a full context.
        usage = total_of_log(logs.kept, answers) if answers else total(turns or sessions)
        return report(logs, usage, error, models)


def _with_key(url: str) -> dict[str, str]:
    key = next(iter(from_environment("CODEX_API_KEY", "OPENAI_API_KEY")), None)
    return {"name": "custom", "base_url": url} | ({"env_key": key} if key else {})


def entries(event: dict[str, Any]) -> list[Entry] | None:
    match event:
        case {"type": "item.started", "item": {"type": "command_execution", "command": command}}:
            return [Entry("call", readable(command), "shell")]
        case {"type": "item.completed", "item": dict(item)}:
            return [_item(item)]
        case {"type": "thread.started" | "turn.started" | "turn.completed" | "item.started" | "item.updated"}:
            return []
    return None


def _item(item: dict[str, Any]) -> Entry:
    match item:
        case {"type": "agent_message" | "reasoning" as kind, "text": text}:
            return Entry("thinking" if kind == "reasoning" else "message", readable(text))
        case {"type": "command_execution", "aggregated_output": output, "exit_code": int(status)} if status:
            return Entry("error", f"{readable(output).rstrip()}\n(exit status {status})")
        case {"type": "command_execution", "aggregated_output": output}:
            return Entry("result", readable(output))
        case {"type": "error", "message": text}:
            return Entry("error", readable(text))
    return call(str(item.get("type")), {k: v for k, v in item.items() if k not in ("id", "type", "status")})


def _usage(counts: dict[str, int]) -> Usage:
    names = ("input_tokens", "cached_input_tokens", "output_tokens")
    return Usage(**{name: counts.get(name) for name in names})


def _lend(auth: Any) -> tuple[Any, float]:
    if not (tokens := auth.get("tokens")) or auth.get("auth_mode") == "apikey":
        return {"OPENAI_API_KEY": auth["OPENAI_API_KEY"].strip()}, math.inf
    claims = json.loads(urlsafe_b64decode(tokens["access_token"].split(".")[1] + "=="))
    return auth | {"tokens": tokens | {"refresh_token": ""}}, claims.get("exp", math.inf)


def _standalone_parts(program: Path) -> tuple[str, ...]:
    """Outside npm, it comes as a folder with helper programs."""
    return tuple(str(folder) for folder in program.parents[:2] if (folder / "codex-package.json").is_file())
