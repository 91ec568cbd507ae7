"""Qoder's command line."""

from dataclasses import dataclass, replace

from ..._base.fields import Text
from ...errors import ConfigError
from ...record.usage import AgentReport, Usage
from ..invocation import AgentInvocation, AgentLogs
from .claude_code import TOOLS, ClaudeCode
from .install import Install
from .tool import Tool, flags, from_environment


@dataclass(frozen=True)
class Qoder(Tool):
    model: Text | None = None
    reasoning_effort: Text | None = None
    executable: Text = "qodercli"

    name = "qoder"
    how_to_install = "npm install -g @qoder-ai/qodercli"
    how_to_log_in = "set QODER_PERSONAL_ACCESS_TOKEN; the login of `qodercli login` cannot be lent"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.base_url:
            raise ConfigError("qoder talks only to its own service, so it takes no base_url")

    def invoke(self, install: Install, task: str) -> AgentInvocation:
        self.require_login(token := from_environment("QODER_PERSONAL_ACCESS_TOKEN"))
        options = {
            "--model": self.model,
            "--reasoning-effort": self.reasoning_effort,
            "--output-format": "stream-json",
            "--permission-mode": "bypass_permissions",
            "--setting-sources": "user",
            "--tools": TOOLS,
        }
        return AgentInvocation(
            (*install.command, "--print", "--strict-mcp-config", *flags(options), "--", task),
            environment=token,
            hosts=("*.qoder.sh", "gateway.qoder.com", "openapi.qoder.com"),
            final_output=rb'^\{"type":"result"',
        )

    def read(self, logs: AgentLogs) -> AgentReport:
        report = ClaudeCode.read(logs)  # its events are modelled on Claude Code's
        known = {name: value for name, value in vars(report.usage).items() if value}  # it bills in credits
        return replace(report, usage=Usage(**known))
