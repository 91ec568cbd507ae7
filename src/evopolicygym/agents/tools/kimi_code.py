"""Moonshot's Kimi Code."""

import os
from dataclasses import dataclass, replace
from typing import Any

from ..._base.fields import Text
from ...record.redaction import secrets_in
from ...record.usage import AgentReport, Usage, total
from ..invocation import AgentInvocation, AgentLogs
from ..login import NEVER, RENEWAL_PROMPT, Login
from .failures import last_complaint, report
from .install import Install
from .providers import served_context
from .reading import json_lines, usage_of
from .tool import Tool, flags, toml, user_folder, user_settings

_HOSTS = {  # by the provider's type
    "kimi": "https://api.moonshot.ai/v1",
    "openai": "https://api.openai.com/v1",
    "anthropic": "https://api.anthropic.com",
}


@dataclass(frozen=True)
class KimiCode(Tool):
    model: Text | None = None
    """An alias of the user's `config.toml`, or with `KIMI_MODEL_API_KEY` the model's own name."""
    executable: Text = "kimi"

    name = "kimi-code"
    how_to_install = "npm install -g @moonshot-ai/kimi-code"
    how_to_log_in = "run `kimi login` or set KIMI_MODEL_API_KEY, and name a model that it has"

    def invoke(self, install: Install, task: str) -> AgentInvocation:
        folder = user_folder("KIMI_CODE_HOME", ".kimi-code")
        alias, model, provider = self._model(user_settings(folder / "config.toml"))
        provider |= {"base_url": self.base_url} if self.base_url else {}
        login = None
        if oauth := provider.get("oauth"):
            file = f"credentials/{oauth['key'].removeprefix('oauth/')}.json"
            renewal = (*install.command, f"--model={alias}", f"--prompt={RENEWAL_PROMPT}")
            login = Login(folder / file, f".kimi-code/{file}", _lend, renewal)
        self.require_login(login.read()[0] if login else provider)
        settings = {
            "providers": {model["provider"]: provider} if provider else {},
            "models": {alias: model} if provider else {},
            "tools": {"disabled": ["WebSearch", "FetchURL", "Grep", "Glob"]},  # two would download ripgrep
        }
        options = {"--model": alias, "--output-format": "stream-json", "--prompt": task}
        return AgentInvocation(
            (*install.command, *flags(options)),
            environment={"KIMI_DISABLE_TELEMETRY": "1", "KIMI_CODE_NO_AUTO_UPDATE": "1"},
            home_files={".kimi-code/config.toml": toml(settings)},
            secrets=tuple(secrets_in(provider | {"oauth": None})),
            login=login,
            hosts=(provider.get("base_url") or _HOSTS.get(provider.get("type", ""), _HOSTS["kimi"]),),
            kept_logs=".kimi-code/sessions/*/wire.jsonl",
        )

    def _model(self, settings: dict[str, Any]) -> tuple[str | None, dict[str, Any], dict[str, Any]]:
        """The model's alias, its table, and its provider's table."""
        name = self.model or os.environ.get("KIMI_MODEL_NAME")
        if name and (key := os.environ.get("KIMI_MODEL_API_KEY")):
            kind = os.environ.get("KIMI_MODEL_PROVIDER_TYPE") or "kimi"
            url = self.base_url or os.environ.get("KIMI_MODEL_BASE_URL") or _HOSTS.get(kind, _HOSTS["kimi"])
            context = os.environ.get("KIMI_MODEL_MAX_CONTEXT_SIZE", "")
            size = int(context) if context.isdecimal() else served_context(url, name, key) or 2**18
            model = {"provider": "key", "model": name, "max_context_size": size}
            return name, model, {"type": kind, "api_key": key, "base_url": url}
        alias = self.model or settings.get("default_model")
        model = settings.get("models", {}).get(alias, {})
        return alias, model, settings.get("providers", {}).get(model.get("provider"), {})

    def read(self, logs: AgentLogs) -> AgentReport:
        answers = [entry for entry in json_lines(logs.kept) if entry.get("type") == "usage.record"]
        events = list(json_lines(logs.stdout))
        error = last_complaint(logs, "error: failed to run prompt") if logs.exit_status else None
        if not error and events and events[-1].get("type") == "turn.step.retrying":
            error = f"{events[-1].get('status_code')} {events[-1].get('error_message')}"
        usage = total(_usage(answer["usage"]) for answer in answers)
        found = report(logs, usage, error, (answer["model"] for answer in answers))
        if not error and any(entry.get("stopReason") == "repeat_breaker" for entry in json_lines(logs.kept)):
            return replace(found, model_failure="loop", message="The model kept repeating one call.")
        return found


def _lend(token: Any) -> tuple[Any, float]:
    """Halfway to `expires_at` it would try to refresh, and give up for want of a refresh token."""
    return token | {"refresh_token": "", "expires_at": NEVER}, token["expires_at"]


def _usage(counts: dict[str, int]) -> Usage:
    cache = counts["inputCacheRead"], counts["inputCacheCreation"]
    return usage_of(counts["inputOther"], *cache, counts["output"])
