"""Google's Gemini CLI."""

import json
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..._base.fields import Text
from ...record.usage import AgentReport, Usage, total
from ..invocation import AgentInvocation, AgentLogs
from ..login import Login
from .failures import last_complaint, report
from .install import Install
from .reading import Entry, answer, call, json_lines, readable
from .tool import COMMAND_SECONDS, Tool, dotenv, flags, from_environment, toml, user_folder, user_settings

_LOGIN_HOSTS = ("cloudcode-pa.googleapis.com", "oauth2.googleapis.com", "www.googleapis.com")
_VARIABLES = {  # for each way to sign in
    "gemini-api-key": ("GEMINI_API_KEY", "GOOGLE_GEMINI_BASE_URL"),
    "oauth-personal": ("GOOGLE_CLOUD_PROJECT",),
    "vertex-ai": (
        "GOOGLE_API_KEY",
        "GOOGLE_VERTEX_BASE_URL",
        "GOOGLE_CLOUD_PROJECT",
        "GOOGLE_CLOUD_LOCATION",
    ),
}
_SETTINGS = {
    "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
    "privacy": {"usageStatisticsEnabled": False},
    "advanced": {"ignoreLocalEnv": True, "autoConfigureMemory": False},
    "context": {"memoryBoundaryMarkers": [], "fileFiltering": {"respectGitIgnore": False}},
    "experimental": {"enableAgents": False},
    "tools": {"shell": {"enableInteractiveShell": False, "inactivityTimeout": COMMAND_SECONDS}},
}
_NO_WEB = {"rule": [{"toolName": ["google_web_search", "web_fetch"], "decision": "deny", "priority": 999}]}


@dataclass(frozen=True)
class GeminiCli(Tool):
    model: Text | None = None
    executable: Text = "gemini"

    name = "gemini-cli"
    how_to_install = "npm install -g @google/gemini-cli"
    how_to_log_in = "set GEMINI_API_KEY, or with a Code Assist licence run `gemini` and sign in"

    def invoke(self, install: Install, task: str) -> AgentInvocation:
        folder = user_folder("GEMINI_CLI_HOME", "") / ".gemini"
        names = [name for each in _VARIABLES.values() for name in each]
        names += ["GOOGLE_GENAI_USE_VERTEXAI", "GOOGLE_GENAI_USE_GCA"]
        given = dotenv(folder / ".env", *names) | from_environment(*names)
        if self.base_url:
            given |= dict.fromkeys(("GOOGLE_GEMINI_BASE_URL", "GOOGLE_VERTEX_BASE_URL"), self.base_url)
        # Google does not replace a refresh token when it is used, so the copy may refresh itself.
        login = Login(folder / "oauth_creds.json", ".gemini/oauth_creds.json", lambda all: (all, math.inf))
        method = self._method(_chosen_method(folder, given), given, signed_in=bool(login.read()[0]))
        provider = {name: given[name] for name in _VARIABLES.get(method, ()) if name in given}
        settings = _SETTINGS | {"security": {"auth": {"selectedType": method}}}
        options = {"--output-format": "stream-json", "--approval-mode": "yolo", "--model": self.model}
        return AgentInvocation(
            (*install.command, "--skip-trust", *flags(options | {"--prompt": task})),
            environment=provider | {"GEMINI_CLI_NO_RELAUNCH": "true", "NO_BROWSER": "true"},
            home_files={
                ".gemini/settings.json": json.dumps(settings).encode(),
                ".gemini/policies/no-web.toml": toml(_NO_WEB),
            },
            login=login if method == "oauth-personal" else None,
            hosts=_hosts(method, provider),
            kept_logs=".gemini/tmp/*/chats/*.jsonl",
            final_output=rb'^\{"type":"result"',
        )

    def _method(self, chosen: str | None, given: dict[str, str], signed_in: bool) -> str:
        if chosen not in (None, "gemini-api-key", "gateway", "oauth-personal"):
            if chosen != "vertex-ai" or "GOOGLE_API_KEY" not in given:
                self.require_variables(chosen, "GOOGLE_APPLICATION_CREDENTIALS")
            return chosen
        # Google serves a sign-in only under a Code Assist licence, which comes with a project.
        licensed = chosen == "oauth-personal" and "GOOGLE_CLOUD_PROJECT" in given and not self.base_url
        keyless = chosen in (None, "oauth-personal") and "GEMINI_API_KEY" not in given
        if signed_in and (licensed or keyless):
            return "oauth-personal"
        self.require_login("GEMINI_API_KEY" in given)
        return "gemini-api-key"

    def read(self, logs: AgentLogs) -> AgentReport:
        result, error = {}, None
        for event in json_lines(logs.stdout):
            match event:
                case {"type": "result"}:
                    result = event
                case {"type": "error", "message": str(why)}:
                    error = why  # after "Loop detected", its result is a success
                case {"type": "message" | "tool_use"}:
                    error = None
        if not result:
            error = last_complaint(logs, r"Attempt \d+ failed")
        elif result.get("status") == "error":
            error = result.get("error", {}).get("message") or error or ""
        answers = {entry["id"]: entry for entry in json_lines(logs.kept) if entry.get("tokens")}.values()
        if (counts := result.get("stats", {})).get("total_tokens"):
            usage = _usage(counts["input_tokens"], counts["cached"], counts["total_tokens"])
        else:  # it was ended, or it failed
            tokens = (entry["tokens"] for entry in answers)
            usage = total(_usage(each["input"], each.get("cached"), each["total"]) for each in tokens)
        return report(logs, usage, error, (entry["model"] for entry in answers if "model" in entry))


def _chosen_method(folder: Path, given: dict[str, str]) -> str | None:
    """In the order of Gemini CLI itself."""
    match user_settings(folder / "settings.json", comments=True):
        case {"security": {"auth": {"selectedType": str(method)}}} | {"selectedAuthType": str(method)}:
            return method
    if given.get("GOOGLE_GENAI_USE_GCA") == "true":
        return "oauth-personal"
    return "vertex-ai" if given.get("GOOGLE_GENAI_USE_VERTEXAI") == "true" else None


def _hosts(method: str, provider: dict[str, str]) -> tuple[str, ...]:
    if method == "oauth-personal":
        return _LOGIN_HOSTS
    if method == "gemini-api-key":
        return (provider.get("GOOGLE_GEMINI_BASE_URL", "generativelanguage.googleapis.com"),)
    if url := provider.get("GOOGLE_VERTEX_BASE_URL"):
        return (url,)
    location = provider.get("GOOGLE_CLOUD_LOCATION", "global")
    if location in ("us", "eu"):
        return (f"aiplatform.{location}.rep.googleapis.com",)
    regional = () if location == "global" else (f"{location}-aiplatform.googleapis.com",)
    return ("aiplatform.googleapis.com", *regional)


def entries(event: dict[str, Any]) -> list[Entry] | None:
    match event:
        case {"type": "result", "status": "error"}:
            return [Entry("error", readable(event.get("error")))]
        case {"type": "init"} | {"type": "result", "status": "success"}:
            return []
        case {"type": "tool_use", "tool_name": str(tool), "parameters": arguments}:
            return [call(tool, arguments)]
        case {"type": "tool_result", "tool_id": _}:
            return [answer(event.get("output"), event.get("error"))]
        case {"role": "assistant", "delta": True, "content": str(text)}:
            return [Entry("piece", text)]  # joined with its neighbours
    return None


def _usage(given: int, cached: int, whole: int) -> Usage:
    """Its own count of output leaves out thinking, which is billed as output."""
    return Usage(input_tokens=given, cached_input_tokens=cached, output_tokens=whole - given)
