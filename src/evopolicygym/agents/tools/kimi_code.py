"""Moonshot's Kimi Code."""

import os
from dataclasses import dataclass
from typing import Any

from ..._base.fields import Text
from ...record.redaction import secrets_in
from ...record.usage import AgentReport, Usage, total
from ..invocation import AgentInvocation, AgentLogs
from ..login import RENEWAL_PROMPT, Login
from .install import Install
from .reading import json_lines, last_complaint, report, usage_of
from .tool import Tool, flags, toml, user_folder, user_settings

_HOST = "https://api.moonshot.ai/v1"
_NEVER = 2**33  # as a Unix time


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
            hosts=(provider.get("base_url", _HOST),),
            kept_logs=".kimi-code/sessions/*/wire.jsonl",
        )

    def _model(self, settings: dict[str, Any]) -> tuple[str | None, dict[str, Any], dict[str, Any]]:
        """The model's alias, its table, and its provider's table."""
        if (key := os.environ.get("KIMI_MODEL_API_KEY")) and self.model:
            url = os.environ.get("KIMI_MODEL_BASE_URL", _HOST)
            model = {"provider": "key", "model": self.model, "max_context_size": 2**18}
            return self.model, model, {"type": "kimi", "api_key": key, "base_url": url}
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
        return report(logs, usage, error, (answer["model"] for answer in answers))


def _lend(token: Any) -> tuple[Any, float]:
    """Halfway to `expires_at` it would try to refresh, and give up for want of a refresh token."""
    return token | {"refresh_token": "", "expires_at": _NEVER}, token["expires_at"]


def _usage(counts: dict[str, int]) -> Usage:
    cache = counts["inputCacheRead"], counts["inputCacheCreation"]
    return usage_of(counts["inputOther"], *cache, counts["output"])
