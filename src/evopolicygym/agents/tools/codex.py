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
from .install import Install
from .reading import Entry, call, json_lines, readable, report
from .tool import COMMAND_SECONDS, Tool, flags, from_environment, toml, user_folder, user_settings

_SWITCHED_OFF = (
    *("apps", "plugins", "browser_use", "computer_use", "image_generation"),  # the account's, or the web
    "unified_exec_tty",  # the sandbox has no terminals
    "unbounded_connection_retries",  # or an outage would use up the Agent's time
)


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
        provider = self._provider(folder)
        variables, login = self._access(install, folder, provider)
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
            **({"model_reasoning_effort": self.reasoning_effort} if self.reasoning_effort else {}),
            **({"model_provider": "custom", "model_providers": {"custom": provider}} if provider else {}),
        }
        # Its own sandbox cannot start inside ours, and would block the Session.
        options = flags({"--sandbox": "danger-full-access", "--model": self.model})
        subscribed = login and "tokens" in login.read()[0]
        return AgentInvocation(
            (*install.command, "exec", "--json", "--skip-git-repo-check", *options, "--", task),
            environment=variables,
            home_files={".codex/config.toml": toml(settings)},
            secrets=(*secrets_in(provider | {"env_key": ""}), *variables.values()),
            login=login,
            paths=_standalone_parts(Path(install.command[-1])),
            hosts=(provider.get("base_url") or ("chatgpt.com" if subscribed else "api.openai.com"),),
            kept_logs=".codex/sessions/*.jsonl",
            final_output=rb'^\{"type":"turn\.(completed|failed)"',
        )

    def _provider(self, folder: Path) -> dict[str, Any]:
        """The table of a provider other than OpenAI's own. A login goes only where Codex would send it."""
        settings = user_settings(folder / "config.toml")
        has_login = (folder / "auth.json").exists()
        url = self.base_url or (None if has_login else os.environ.get("OPENAI_BASE_URL"))
        if not self.base_url:
            if table := settings.get("model_providers", {}).get(settings.get("model_provider")):
                return dict(table)
            if own_url := settings.get("openai_base_url"):
                return {"name": "custom", "base_url": own_url, "requires_openai_auth": True}
        if not url:
            return {}
        key = next(iter(from_environment("CODEX_API_KEY", "OPENAI_API_KEY")), None)
        return {"name": "custom", "base_url": url} | ({"env_key": key} if key else {})

    def _access(
        self, install: Install, folder: Path, provider: dict[str, Any]
    ) -> tuple[dict[str, str], Login | None]:
        variables = from_environment(
            provider.get("env_key", ""), *provider.get("env_http_headers", {}).values()
        )
        if provider and not provider.get("requires_openai_auth"):
            return variables, None
        quiet = ("--ephemeral", "--ignore-user-config", "--skip-git-repo-check", "--sandbox=read-only")
        renewal = (*install.command, "exec", *quiet, RENEWAL_PROMPT)
        login = Login(folder / "auth.json", ".codex/auth.json", _lend, renewal)
        # In the order of Codex itself, so that a key meant for other programs is not billed by surprise.
        if not os.environ.get("CODEX_API_KEY") and login.read()[0]:
            return variables, login
        key = os.environ.get("CODEX_API_KEY") or os.environ.get("OPENAI_API_KEY")
        self.require_login(key or provider)
        return variables | ({"CODEX_API_KEY": key} if key else {}), None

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
        # Its output has counts only after a whole turn. Its session files have them after each answer.
        sessions: list[Usage] = []
        for event in json_lines(logs.kept):
            content = event.get("payload", {})
            if event.get("type") == "session_meta":
                sessions.append(Usage())
            elif event.get("type") == "turn_context":
                models.append(content["model"])
            elif content.get("type") == "token_count" and content.get("info"):
                sessions[-1:] = [_usage(content["info"]["total_token_usage"])]
        return report(logs, total(turns or sessions), error, models)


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
