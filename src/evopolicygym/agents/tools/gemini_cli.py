"""Google's Gemini CLI."""

import json
import math
from dataclasses import dataclass
from typing import Any

from ..._base.fields import Text
from ...record.usage import AgentReport, Usage, total
from ..invocation import AgentInvocation, AgentLogs
from ..login import Login
from .install import Install
from .reading import Entry, answer, call, json_lines, last_complaint, readable, report
from .tool import COMMAND_SECONDS, Tool, dotenv, flags, from_environment, toml, user_folder

_LOGIN_HOSTS = ("cloudcode-pa.googleapis.com", "oauth2.googleapis.com", "www.googleapis.com")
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
    how_to_log_in = "run `gemini` and sign in, or set GEMINI_API_KEY"

    def invoke(self, install: Install, task: str) -> AgentInvocation:
        folder = user_folder("GEMINI_CLI_HOME", "") / ".gemini"
        names = ("GEMINI_API_KEY", "GOOGLE_GEMINI_BASE_URL", "GOOGLE_CLOUD_PROJECT")
        provider = dotenv(folder / ".env", *names) | from_environment(*names)
        provider |= {"GOOGLE_GEMINI_BASE_URL": self.base_url} if self.base_url else {}
        # Google does not replace a refresh token when it is used, so the copy may refresh itself.
        login = Login(folder / "oauth_creds.json", ".gemini/oauth_creds.json", lambda all: (all, math.inf))
        settings = folder / "settings.json"  # not parsed, since it may hold comments
        chosen = settings.is_file() and b'"oauth-personal"' in settings.read_bytes()
        subscribed = (chosen or "GEMINI_API_KEY" not in provider) and login.read()[0]
        self.require_login(subscribed or "GEMINI_API_KEY" in provider)
        method = {"selectedType": "oauth-personal" if subscribed else "gemini-api-key"}
        options = {"--output-format": "stream-json", "--approval-mode": "yolo", "--model": self.model}
        host = provider.get("GOOGLE_GEMINI_BASE_URL", "generativelanguage.googleapis.com")
        return AgentInvocation(
            (*install.command, "--skip-trust", *flags(options | {"--prompt": task})),
            environment=provider | {"GEMINI_CLI_NO_RELAUNCH": "true", "NO_BROWSER": "true"},
            home_files={
                ".gemini/settings.json": json.dumps(_SETTINGS | {"security": {"auth": method}}).encode(),
                ".gemini/policies/no-web.toml": toml(_NO_WEB),
            },
            login=login if subscribed else None,
            hosts=_LOGIN_HOSTS if subscribed else (host,),
            kept_logs=".gemini/tmp/*/chats/*.jsonl",
            final_output=rb'^\{"type":"result"',
        )

    def read(self, logs: AgentLogs) -> AgentReport:
        result = next((event for event in json_lines(logs.stdout) if event.get("type") == "result"), {})
        error = None if result else last_complaint(logs, r"Attempt \d+ failed")
        if result.get("status") == "error":
            error = result.get("error", {}).get("message", "")
        answers = {entry["id"]: entry for entry in json_lines(logs.kept) if entry.get("tokens")}.values()
        if (counts := result.get("stats", {})).get("total_tokens"):
            usage = _usage(counts["input_tokens"], counts["cached"], counts["total_tokens"])
        else:  # it was ended, or it failed
            tokens = (entry["tokens"] for entry in answers)
            usage = total(_usage(each["input"], each.get("cached"), each["total"]) for each in tokens)
        return report(logs, usage, error, (entry["model"] for entry in answers))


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
