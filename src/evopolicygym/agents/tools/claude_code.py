"""Anthropic's Claude Code."""

import math
import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

from ..._base.fields import Text
from ...errors import AgentRunError
from ...record.usage import AgentReport, Usage, total
from ..invocation import COST_LEFT, AgentInvocation, AgentLogs
from ..login import RENEWAL_PROMPT, Login
from .failures import report
from .install import Install
from .reading import Entry, call, json_lines, readable, usage_of
from .tool import COMMAND_SECONDS, Tool, flags, user_folder, user_settings

# No web search, which would run on the provider's side of the sandbox.
TOOLS = "Bash,Read,Write,Edit,Glob,Grep"
_KEYS = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN")
_ALIASES = tuple(f"ANTHROPIC_DEFAULT_{name}_MODEL" for name in ("OPUS", "SONNET", "HAIKU"))
_PROVIDER = (*_KEYS, *_ALIASES, "ANTHROPIC_BASE_URL", "ANTHROPIC_CUSTOM_HEADERS")
_CLOUDS = ("BEDROCK", "VERTEX", "FOUNDRY", "MANTLE", "ANTHROPIC_AWS", "ANTHROPIC_GOOGLE_CLOUD", "GATEWAY")
_CLOUD_KEYS = {"BEDROCK": "AWS_BEARER_TOKEN_BEDROCK", "FOUNDRY": "ANTHROPIC_FOUNDRY_API_KEY"}  # models only


@dataclass(frozen=True)
class ClaudeCode(Tool):
    model: Text | None = None
    effort: Literal["low", "medium", "high", "xhigh", "max"] | None = None
    executable: Text = "claude"

    name = "claude-code"
    how_to_install = "npm install -g @anthropic-ai/claude-code"
    how_to_log_in = (
        "run `claude auth login`, or set ANTHROPIC_API_KEY, or set CLAUDE_CODE_OAUTH_TOKEN "
        "from `claude setup-token`"
    )
    limits_cost = True

    def invoke(self, install: Install, task: str) -> AgentInvocation:
        folder = user_folder("CLAUDE_CONFIG_DIR", ".claude")
        settings = user_settings(folder / "settings.json")
        # As in Claude Code itself, its settings come before the environment.
        given = {name: str(value) for name, value in (os.environ | settings.get("env", {})).items() if value}
        provider = {name: given[name] for name in (*_PROVIDER, *self.variables) if name in given}
        if self.base_url:
            provider["ANTHROPIC_BASE_URL"] = self.base_url
        hosts, login = [provider.get("ANTHROPIC_BASE_URL", "api.anthropic.com")], None
        if not self.base_url and (cloud := _chosen_cloud(given)):
            provider, hosts = self._cloud(cloud, given), _cloud_hosts(cloud, given)
        elif not provider.keys() & _KEYS:
            if settings.get("apiKeyHelper"):
                raise AgentRunError("the apiKeyHelper of claude-code cannot be lent; set ANTHROPIC_API_KEY")
            key, login = self._stored_login(install, folder)
            provider |= key
        options = {
            "--model": self.model,
            "--effort": self.effort,
            "--max-budget-usd": self.max_cost_usd and COST_LEFT,
            "--output-format": "stream-json",
            "--tools": TOOLS,
            "--allowedTools": TOOLS,  # it will not skip permissions as root
            "--permission-mode": "dontAsk",
            "--setting-sources": "user",  # the private home's, so none from the folders above
        }
        headers = provider.get("ANTHROPIC_CUSTOM_HEADERS", "").splitlines()
        return AgentInvocation(
            (*install.command, "--print", "--verbose", "--safe-mode", *flags(options), "--", task),
            environment={
                **provider,
                "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
                "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",
                "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1",
                "CLAUDE_CODE_DISABLE_GIT_INSTRUCTIONS": "1",  # which tell of a repository around the record
                "CLAUDE_CODE_TMPDIR": "~/tmp",
                "BASH_DEFAULT_TIMEOUT_MS": str(COMMAND_SECONDS * 1000),
                "BASH_MAX_TIMEOUT_MS": str(COMMAND_SECONDS * 1000),
            },
            secrets=tuple(header.partition(":")[2].strip() for header in headers),
            login=login,
            hosts=tuple(hosts),
            interruptible=True,
            final_output=rb'^\{.*"type":"result"',
        )

    def _cloud(self, cloud: str, given: dict[str, str]) -> dict[str, str]:
        """The variables that lead to a cloud's copy of the models. Anthropic's own keys stay behind."""
        key = _CLOUD_KEYS.get(cloud, "")
        if key not in given:
            self.require_variables(f"CLAUDE_CODE_USE_{cloud}", "its credentials")
        names = {key, "AWS_REGION", "CLOUD_ML_REGION", "ANTHROPIC_CUSTOM_HEADERS", *_ALIASES, *self.variables}
        starts = (f"CLAUDE_CODE_USE_{cloud}", f"CLAUDE_CODE_SKIP_{cloud}_", f"ANTHROPIC_{cloud}_")
        return {name: value for name, value in given.items() if name in names or name.startswith(starts)}

    def _stored_login(self, install: Install, folder: Path) -> tuple[dict[str, str], Login | None]:
        quiet = ("--print", "--safe-mode", "--no-session-persistence", "--model=haiku", "--tools=")
        renewal = (*install.command, *quiet, "--", RENEWAL_PROMPT)
        login = Login(folder / ".credentials.json", ".claude/.credentials.json", _lend, renewal)
        if login.read()[0]:
            return {}, login
        # A login to the Console leaves a key here.
        key = user_settings(user_folder("CLAUDE_CONFIG_DIR", "") / ".claude.json").get("primaryApiKey")
        self.require_login(key)
        return ({"ANTHROPIC_API_KEY": key} if key else {}), None

    @staticmethod
    def read(logs: AgentLogs) -> AgentReport:
        """The counts of all events but the result are not final, so without one the usage is unknown."""
        result, error = {}, None
        for event in json_lines(logs.stdout):
            if event.get("type") == "result":
                result = event
            elif event.get("subtype") == "api_retry":
                error = f"{event.get('error')} (status {event.get('error_status')})"
            elif event.get("type") == "assistant":
                error = event.get("error")
        models = result.get("modelUsage", {})
        usage = total(map(_usage, models.values()))
        if all(counts.get("costBasis") != "unknown" for counts in models.values()):  # else it is a guess
            usage = replace(usage, cost_usd=result.get("total_cost_usd"))
        match result:
            case {"subtype": "error_max_budget_usd"}:
                return AgentReport(usage=usage, models=tuple(models), cost_limit_reached=True)
            case {"subtype": "error_during_execution"} if logs.exit_status is None:
                pass  # its answer to the Host's SIGINT
            case {"is_error": True}:
                said = result.get("result") or " ".join(result.get("errors", ()))
                error = f"{result.get('terminal_reason', '')} {error or ''} {said}"
                if result.get("stop_reason") == "refusal":
                    error = f"The response was blocked: {said}"
            case {"permission_denials": [_, *_] as denials} if _kept_from_work(logs, denials):
                denied = ", ".join(sorted({denial["tool_name"] for denial in denials}))
                message = f"It was denied the use of {denied}; see whether managed settings forbid that."
                return AgentReport(usage=usage, models=tuple(models), failure="tool_denied", message=message)
        return report(logs, usage, error, models)


def _chosen_cloud(given: dict[str, str]) -> str | None:
    switches = {cloud: given.get(f"CLAUDE_CODE_USE_{cloud}", "").lower() for cloud in _CLOUDS}
    return next((cloud for cloud in _CLOUDS if switches[cloud] in ("1", "true", "yes", "on")), None)


def _cloud_hosts(cloud: str, given: dict[str, str]) -> list[str]:
    if url := given.get(f"ANTHROPIC_{cloud}_BASE_URL"):
        return [url]
    if cloud == "BEDROCK":
        region = given.get("AWS_REGION", "us-east-1")
        return [f"bedrock-runtime.{region}.amazonaws.com", f"bedrock.{region}.amazonaws.com"]
    if cloud == "FOUNDRY" and (resource := given.get("ANTHROPIC_FOUNDRY_RESOURCE")):
        return [f"{resource}.services.ai.azure.com"]
    return []


def _kept_from_work(logs: AgentLogs, denials: list[dict[str, Any]]) -> bool:
    """A model that has its shell and its Session could have gone on, whatever else it was denied."""
    denied = [str(denial.get("tool_input")) for denial in denials if denial["tool_name"] == "Bash"]
    asked = [
        entry for event in json_lines(logs.stdout) for entry in entries(event) or () if entry.tool == "Bash"
    ]
    return len(denied) >= len(asked) or any("evopolicygym-session" in command for command in denied)


def _lend(credentials: Any) -> tuple[Any, float]:
    login = credentials["claudeAiOauth"]
    return {"claudeAiOauth": login | {"refreshToken": None}}, (login.get("expiresAt") or math.inf) / 1000


def entries(event: dict[str, Any]) -> list[Entry] | None:
    match event:
        case {"type": "assistant" | "user", "message": {"content": list(blocks)}}:
            return [_block(block) for block in blocks]
        case {"type": "result", "is_error": True}:
            why = event.get("result") or event.get("error") or event.get("subtype")
            return [Entry("error", readable(why))]
        case {"type": "system" | "result" | "stream_event" | "rate_limit_event"}:
            return []
    return None


def _block(block: Any) -> Entry:
    match block:
        case {"type": "thinking", "thinking": text}:
            return Entry("thinking", readable(text))
        case {"type": "tool_use", "name": str(tool), "input": arguments}:
            return call(tool, arguments)
        case {"type": "tool_result"}:
            return Entry("error" if block.get("is_error") else "result", readable(block.get("content")))
    return Entry("message", readable(block))


def _usage(counts: dict[str, int]) -> Usage:
    cache = counts["cacheReadInputTokens"], counts["cacheCreationInputTokens"]
    return usage_of(counts["inputTokens"], *cache, counts["outputTokens"])
